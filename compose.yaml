# docs/hosting.md explains this file.
name: simplerace

x-unprivileged: &unprivileged
  build: # for every service, so that `up --build` renews them all
    context: .
    dockerfile: docker/Dockerfile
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
    - apparmor=${APPARMOR_PROFILE:-unconfined} # Docker's profile denies every mount
    - systempaths=unconfined # a new /proc cannot be mounted while parts of this one are masked

services:
  league:
    <<: *runs-bots
    ports: ["9000:9000", "9001:9001"]
    volumes: [league:/data]
    networks: [default, cluster]
    stop_grace_period: 60s # the server waits up to 30 s for uploads, and then ends its bots
    healthcheck:
      test: [CMD, health]
      interval: 30s
      timeout: 10s
      start_period: 60s

  scheduler:
    <<: *unprivileged
    profiles: [cluster]
    entrypoint: [dask, scheduler, --no-dashboard]
    networks: [cluster]

  worker:
    <<: *runs-bots
    profiles: [cluster]
    depends_on: [scheduler]
    entrypoint: [dask, worker, "tcp://scheduler:8786", --nthreads=1, --no-dashboard]
    networks: [cluster]
    deploy:
      replicas: ${WORKERS:-2}

networks:
  cluster:
    internal: true # whoever reaches a Dask scheduler can run code on its workers

volumes:
  league:
