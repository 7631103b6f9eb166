from kingpost.cli import main

main()
