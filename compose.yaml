# POSTGRES_PASSWORD=... docker compose up
services:
  brishti:
    build: .
    environment:
      BRISHTI_DATABASE_URL: postgresql://brishti@database/brishti
      # Apart from the address, so that it may hold any character.
      PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
      BRISHTI_ADMIN_KEY: ${BRISHTI_ADMIN_KEY:-}
      BRISHTI_PRIVATE: ${BRISHTI_PRIVATE:-}
      BRISHTI_WEBHOOK_ALLOW: ${BRISHTI_WEBHOOK_ALLOW:-}
      BRISHTI_PUBLIC_URL: ${BRISHTI_PUBLIC_URL:-}
      BRISHTI_CAP_SENDER: ${BRISHTI_CAP_SENDER:-}
      BRISHTI_CAP_SENDER_NAME: ${BRISHTI_CAP_SENDER_NAME:-}
      BRISHTI_CAP_AUTHORITY: ${BRISHTI_CAP_AUTHORITY:-}
    volumes:
      - home:/data
    ports:
      - "127.0.0.1:8000:8000"
    depends_on:
      database:
        condition: service_healthy
    restart: unless-stopped

  database:
    image: postgres:17
    environment:
      POSTGRES_USER: brishti
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, which the image opens only once its first start has finished.
      test: ["CMD", "pg_isready", "--host=127.0.0.1", "--username=brishti"]
      interval: 3s
      retries: 20
    restart: unless-stopped

volumes:
  database:
  home:
