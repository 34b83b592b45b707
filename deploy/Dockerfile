# A silkline worker, for compose.yaml. THIS HAS NEVER BEEN BUILT: it was written without a Docker engine.

FROM python:3.11-slim AS build
COPY . /source
RUN python -m venv /opt/silkline \
    && /opt/silkline/bin/pip install --no-cache-dir "/source[postgresql,elasticsearch]"

FROM python:3.11-slim
COPY --from=build /opt/silkline /opt/silkline
RUN useradd --uid 10001 --create-home silkline && install -d -o silkline -g silkline /crawl
ENV PATH=/opt/silkline/bin:$PATH
USER silkline
WORKDIR /crawl
ENTRYPOINT ["silkline"]
CMD ["crawl", "crawl.yaml"]
