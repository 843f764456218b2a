from mscspark.cli import main

main()
