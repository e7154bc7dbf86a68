# docs/hosting.md explains this file.
name: simplerace

x-unprivileged: &unprivileged
  image: simplerace:local
  pull_policy: never
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  logging:
    driver: local

# What bubblewrap needs beyond Docker's defaults. It needs no capability.
x-runs-bots: &runs-bots
  <<: *unprivileged
  security_opt:
    - no-new-privileges:true
    - seccomp=docker/seccomp.json # to make namespaces, and mount in them
    - apparmor=unconfined # Docker's profile denies every mount
    - systempaths=unconfined # a new /proc cannot be mounted while parts of this one are masked

services:
  league:
    <<: *runs-bots
    build:
      context: .
      dockerfile: docker/Dockerfile
    ports: ["9000:9000", "9001:9001"]
    volumes: [league:/data]
    networks: [default, cluster]
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request; urllib.request.urlopen("http://127.0.0.1:9001/health")
      interval: 30s
      timeout: 10s
      start_period: 60s

  scheduler:
    <<: *unprivileged
    profiles: [cluster]
    depends_on: [league] # which builds the image
    entrypoint: [dask, scheduler, --no-dashboard]
    networks: [cluster]

  worker:
    <<: *runs-bots
    profiles: [cluster]
    depends_on: [scheduler]
    entrypoint: [dask, worker, "tcp://scheduler:8786", --nthreads=1, --no-dashboard]
    networks: [cluster]
    deploy:
      replicas: 2

networks:
  cluster:
    internal: true # whoever reaches a Dask scheduler can run code on its workers

volumes:
  league:
