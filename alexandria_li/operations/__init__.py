"""Work on a whole library: ingest, health, metrics, migration and export."""
