"""`python -m incerta` is the `incerta` command."""

from _incerta_command import main

main()
