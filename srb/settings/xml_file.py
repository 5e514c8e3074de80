"""Reading a URDF or a MuJoCo model."""

from io import BytesIO
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, iterparse

from srb.settings.bounds import MOST_VALUES, TOO_MANY, Budget, PastBound
from srb.settings.errors import UserError
from srb.settings.files import read_document


def read_xml(path: Path) -> Element:
    data, budget, level = read_document(path), Budget(), 0
    if b"<!ENTITY" in data.replace(b"\0", b""):  # UTF-16 has a zero beside each of these letters.
        raise UserError(f"{path} declares XML entities, which are not read. Write their text in their place.")
    element: Element
    try:
        if data.count(b"=") > MOST_VALUES:  # Before expat builds one element with all those attributes.
            raise PastBound(TOO_MANY)
        for event, element in iterparse(BytesIO(data), ("start", "end")):  # noqa: B007  The root ends last.
            level += 1 if event == "start" else -1
            if event == "start":
                budget.spend(level)
    except PastBound as error:
        raise UserError(f"{path}: {error}.") from None
    except (ParseError, LookupError, ValueError) as error:  # The last two, for an encoding that expat lacks.
        raise UserError(f"{path} is not XML: {error}.") from None
    return element
