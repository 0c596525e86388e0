# The other stages' rules take this one's command and group.
rule graphs:
    input:
        study.before("graphs"),
    output:
        "graphs/{batch}.parquet",
    log:
        "logs/graphs-{batch}.log",
    group:
        "shard"
    resources:
        mem_mb=study.memory,
        runtime=study.minutes("graphs"),
    shell:
        "{study.python:q} -m relpipe.pipeline.job {rule} {wildcards.batch} > {log} 2>&1"
