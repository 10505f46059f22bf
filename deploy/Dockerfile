# Build from the repository's root: docker build -f deploy/Dockerfile -t turnout .
FROM python:3.13-slim AS build
ARG EXTRAS=local,otel,postgres,verify
WORKDIR /source
COPY pyproject.toml README.md LICENSE ./
COPY service service
RUN python -m venv /opt/turnout && /opt/turnout/bin/pip install --no-cache-dir ".[${EXTRAS}]"

FROM python:3.13-slim
RUN useradd --uid 10001 --user-group --home-dir /data turnout \
    && install -d -o turnout -g turnout /data
COPY --from=build /opt/turnout /opt/turnout
USER 10001:10001
# The default store, the spool and the embedded model's download all go here.
VOLUME /data
WORKDIR /data
# On this host the server starts only with tokens or mutual TLS.
ENV PATH=/opt/turnout/bin:$PATH TURNOUT_HOST=0.0.0.0 TURNOUT_RULES=/rules TURNOUT_SPOOL=/data/spool
EXPOSE 50051 8080
ENTRYPOINT ["turnout"]
CMD ["serve"]
