# One lab's containers. `underload run` starts those that the lab needs, under a project name of
# its own, and scales `app` to the lab's replicas.
#
# Each container's main process is a keeper, which starts and stops the real service when the
# conductor in `load` says so. The command lines and configuration files are therefore the same as
# in the local runtime, and a variant costs a process start, not a container start.
#
# All of them share the network of `postgres`, which has nothing but loopback. No port proxy sits
# between the load and the service, and no traffic can leave.

x-lab: &lab
  image: ${UNDERLOAD_IMAGE}
  init: true
  network_mode: service:postgres
  working_dir: /run/lab
  environment:
    PYTHONPATH: /opt/lab/src
  ulimits:
    nofile: 16384
  volumes:
    - type: volume
      source: run
      target: /run/lab
    - type: bind
      source: ${UNDERLOAD_PACKAGE}
      target: /opt/lab/src/underload
      read_only: true
    - type: bind
      source: ${UNDERLOAD_LABS}
      target: /opt/lab/labs
      read_only: true

services:
  postgres:
    <<: *lab
    command: python -m underload.stack.container postgres
    network_mode: none
    shm_size: 256m
    cap_add: [SYS_PTRACE]  # to read the memory use of backends, which belong to another user

  pgbouncer:
    <<: *lab
    command: python -m underload.stack.container pgbouncer

  payments:
    <<: *lab
    command: python -m underload.stack.container payments

  app:
    <<: *lab
    command: python -m underload.stack.container app

  nginx:
    <<: *lab
    command: python -m underload.stack.container nginx

  load:
    <<: *lab
    logging:
      driver: none  # its output is the run's record, which the command reads

volumes:
  run:
