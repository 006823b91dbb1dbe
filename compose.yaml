# A Qdrant server for this machine alone: `docker compose up -d`, then `--library http://localhost:6333`.
services:
  qdrant:
    image: qdrant/qdrant:${QDRANT_VERSION:-v1.19.0}
    restart: unless-stopped
    ports:
      - "127.0.0.1:6333:6333"
    environment:
      QDRANT__TELEMETRY_DISABLED: "true"
      QDRANT__SERVICE__ENABLE_CORS: "false" # Or any page in your browser could read the library.
      QDRANT__SERVICE__API_KEY: ${QDRANT_API_KEY:?Put QDRANT_API_KEY=some-long-secret in .env, where Alexandria reads it too}
    volumes:
      - qdrant:/qdrant/storage

volumes:
  qdrant:
