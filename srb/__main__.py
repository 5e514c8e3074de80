from srb.cli.main import main

main()
