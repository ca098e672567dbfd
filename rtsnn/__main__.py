from rtsnn.cli.main import main

raise SystemExit(main())
