# PostgreSQL for links, Elasticsearch for pages, and any number of workers.
#
# THIS HAS NEVER BEEN RUN: it was written without a Docker engine. Only `docker-compose config` has checked it.
#
#   export POSTGRES_PASSWORD=$(openssl rand -hex 16) ELASTIC_PASSWORD=$(openssl rand -hex 16)
#   docker compose up --build --scale worker=4
#   docker compose run --rm worker status crawl.yaml
#
# The passwords go into URLs, so keep to letters and digits. Keep them, too: the volumes remember the first ones.

name: silkline

services:
  postgresql:
    image: postgres:15
    environment:
      POSTGRES_USER: silkline
      POSTGRES_DB: silkline
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for PostgreSQL}
    ports: ["127.0.0.1:5432:5432"]
    volumes: ["links:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, since the server that first sets the database up listens on its socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=silkline]
      interval: 5s
      retries: 12
    restart: unless-stopped

  elasticsearch:
    image: elasticsearch:9.1.5
    environment:
      discovery.type: single-node
      xpack.security.enabled: "true"
      xpack.security.http.ssl.enabled: "false" # its traffic never leaves this machine
      ELASTIC_PASSWORD: ${ELASTIC_PASSWORD:?choose a password for Elasticsearch}
      ES_JAVA_OPTS: -Xms1g -Xmx1g
    ports: ["127.0.0.1:9200:9200"]
    volumes: ["pages:/usr/share/elasticsearch/data"]
    healthcheck:
      test:
        - CMD-SHELL
        - curl -fsS -u "elastic:$$ELASTIC_PASSWORD" "http://127.0.0.1:9200/_cluster/health?wait_for_status=yellow&timeout=5s"
      interval: 10s
      timeout: 10s
      retries: 12
      start_period: 60s
    restart: unless-stopped

  worker:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    command: [crawl, crawl.yaml]
    environment:
      SILKLINE_LINKS: postgresql://silkline:${POSTGRES_PASSWORD:?choose a password for PostgreSQL}@postgresql/silkline
      SILKLINE_PAGES: http://elastic:${ELASTIC_PASSWORD:?choose a password for Elasticsearch}@elasticsearch:9200
    # Mount seed files and plugins beside it in the same way.
    volumes: ["./crawl.yaml:/crawl/crawl.yaml:ro"]
    depends_on:
      postgresql: {condition: service_healthy}
      elasticsearch: {condition: service_healthy}
    init: true
    restart: on-failure:5 # a worker that has finished the crawl exits with 0, and stays down

volumes:
  links:
  pages:
