"""Speed, memory and disk. Each module with a `main` is a command: docs/performance.md has them."""
