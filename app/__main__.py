from danvec.cli import main

main()
