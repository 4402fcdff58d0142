# Deployments for a process work pool named judgeflow. docs/deploy.md has the commands.
#
#   JUDGEFLOW_PROJECT  the folder that holds suite.yaml, as the worker sees it
#   JUDGEFLOW_STORE    a store that every worker can reach
name: judgeflow

pull:
  - prefect.deployments.steps.set_working_directory:
      directory: "{{ $JUDGEFLOW_PROJECT }}"

definitions:
  pool: &pool
    name: judgeflow

deployments:
  - name: nightly
    description: Rerun the suite each night, and whenever the watch sees its model change.
    entrypoint: judgeflow.flows.deployed.regress
    parameters:
      suite: suite.yaml
      store: "{{ $JUDGEFLOW_STORE }}"
    schedules:
      - cron: "0 3 * * *"
        timezone: UTC
        slug: nightly
    triggers:
      - type: event
        name: Run nightly when its model changes
        expect: [judgeflow.model.changed]
        match_related:
          # The `name` in suite.yaml.
          prefect.resource.role: suite
          prefect.resource.name: nightly
    concurrency_limit: 1
    work_pool: *pool

  - name: model-watch
    description: Look for a changed model behind the suite's tests.
    entrypoint: judgeflow.flows.deployed.model_watch
    parameters:
      suites: [suite.yaml]
      store: "{{ $JUDGEFLOW_STORE }}"
    schedules:
      - interval: 900
        slug: watch
    concurrency_limit:
      limit: 1
      collision_strategy: CANCEL_NEW
    work_pool: *pool

  - name: test-metric
    description: Judge a dataset's rows, and score the judge against their labels.
    entrypoint: judgeflow.flows.deployed.dataset_test
    parameters:
      store: "{{ $JUDGEFLOW_STORE }}"
    work_pool: *pool
