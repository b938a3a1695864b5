format: jb-book
root: index
parts:
  - caption: Start here
    chapters:
      - file: start/meltdown
      - file: start/honest-load
      - file: start/running-the-labs
      - file: start/self-test
        title: Test yourself
  - caption: Play
    chapters:
      - file: play/simulator
      - file: play/calculator
  - caption: 1 · Connection
    chapters:
      - file: connection/index
        title: What can queue here
      - file: connection/backlog
      - file: connection/keepalive-race
      - file: connection/load-shedding
      - file: connection/self-test
        title: Test yourself
  - caption: 2 · Event loop
    chapters:
      - file: loop/index
        title: What can queue here
      - file: loop/blocked-loop
      - file: loop/workers
      - file: loop/servers
      - file: loop/self-test
        title: Test yourself
  - caption: 3 · Routing
    chapters:
      - file: routing/index
        title: What can queue here
      - file: routing/thread-pool
      - file: routing/heavy-payload
      - file: routing/dependency-deadlock
      - file: routing/self-test
        title: Test yourself
  - caption: 4 · Pool
    chapters:
      - file: pool/index
        title: What can queue here
      - file: pool/pool-size
      - file: pool/too-many-connections
      - file: pool/held-connection
      - file: pool/pool-at-import
      - file: pool/connection-leak
      - file: pool/nested-acquire
      - file: pool/self-test
        title: Test yourself
  - caption: 5 · Database
    chapters:
      - file: database/index
        title: What can queue here
      - file: database/scale-out
      - file: database/pooler-modes
      - file: database/prepared-statements
      - file: database/slow-query
      - file: database/dead-connections
      - file: database/self-test
        title: Test yourself
  - caption: Your own service
    chapters:
      - file: your-service/index
      - file: your-service/find-the-fault
  - caption: In production
    chapters:
      - file: production/reference-service
      - file: reference/my-service-is-down
      - file: production/self-test
        title: Test yourself
  - caption: Practice
    chapters:
      - file: practice/drills
      - file: practice/facilitator
  - caption: Reference
    chapters:
      - file: reference/common-advice
      - file: reference/what-to-measure
      - file: reference/connection-formula
      - file: reference/pool-parameters
      - file: reference/glossary
