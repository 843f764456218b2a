# A standalone cluster of two workers, which share the folder DATA as /data. From the repository's root:
#   export DATA=$PWD/examples RUN_AS=$(id -u):$(id -g)
#   docker compose -f docker/compose.yaml run --rm label /data/corpus -o /data/out
#   docker compose -f docker/compose.yaml down
name: mscspark

x-node: &node
  build:
    context: ..
    dockerfile: docker/Dockerfile
  # Your own id, so that the output is yours. Hadoop needs a name for it, and Spark a home it can write.
  user: ${RUN_AS:?set RUN_AS to your user and group ids, as 1000:1000}
  working_dir: /tmp
  environment:
    HOME: /tmp
  volumes:
    - ${DATA:?set DATA to the folder that holds the corpus}:/data
    - /etc/passwd:/etc/passwd:ro

services:
  master:
    <<: *node
    command: spark-class org.apache.spark.deploy.master.Master --host master
    ports:
      # Spark has no passwords by default, so only its web page is published, and only to this machine.
      - 127.0.0.1:8080:8080

  worker:
    <<: *node
    command: spark-class org.apache.spark.deploy.worker.Worker spark://master:7077 --cores 1 --work-dir /tmp/work
    depends_on: [master]
    deploy:
      replicas: 2

  label:
    <<: *node
    entrypoint: spark-submit --master spark://master:7077 /opt/mscspark/jobs/label.py
    command: --help
    depends_on: [worker]
    profiles: [submit]
