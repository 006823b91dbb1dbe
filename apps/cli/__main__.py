from alexandria_apps.cli import main

main()
