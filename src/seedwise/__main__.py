from seedwise.orchestrator.cli.main import main

main()
