"""A reader for large messages, which is as reliable as their publishers are."""

from dataclasses import replace

from srb.transport.seam import Topic, Transport


class MatchingReader:
    """Best effort hears every publisher, but loses a whole image with any one of its many packets."""

    def __init__(self, transport: Transport, topic: Topic) -> None:
        self._transport, self._topic = transport, topic
        self._reader = transport.reader(replace(topic, reliable=False))
        self._decided = False

    def take(self) -> list[bytes]:
        messages = self._reader.take()
        if not self._decided:
            offers = [end.reliable for end in self._transport.endpoints(self._topic.name) if end.publishes]
            self._decided = bool(offers or messages)
            if offers and all(offers):
                self._reader.close()
                self._reader = self._transport.reader(replace(self._topic, reliable=True))
        return messages

    def wait(self, timeout_s: float) -> None:
        self._reader.wait(timeout_s)

    def matched(self) -> int:
        return self._reader.matched()

    def close(self) -> None:
        self._reader.close()
