FROM debian:trixie-slim

# The sandbox, and the toolchains of all the starters.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
        bubblewrap ca-certificates libseccomp2 python3-venv tzdata \
        default-jdk-headless libmsgpack-java nodejs g++ libmsgpack-c-dev make pkgconf \
        golang-go rustc \
    && rm -rf /var/lib/apt/lists/*

RUN python3 -m venv /opt/simplerace \
    && useradd --uid 10001 --create-home simplerace \
    && install --directory --owner simplerace --mode 700 /data
ENV PATH=/opt/simplerace/bin:$PATH

COPY . /tmp/source
# From that folder, so that requirements.txt can name a game that lies beside it.
RUN cd /tmp/source/docker \
    && pip install --no-cache-dir '/tmp/source[fast,web,sheets,lti,cluster]' \
        --constraint ../constraints.txt --requirement requirements.txt \
    && for name in start health backup restore; do \
        install /tmp/source/docker/$name /usr/local/bin/ || exit; \
    done \
    && rm -rf /tmp/source

USER 10001
WORKDIR /data
EXPOSE 9000 9001
ENTRYPOINT ["start"]
