from stream_miner.cli.main import main

main()
