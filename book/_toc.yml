format: jb-book
root: index
chapters:
  - file: loop/blocked-loop
  - file: pool/too-many-connections
  - file: database/prepared-statements
