use rule graphs as direction with:
    input:
        study.before("direction"),
    output:
        "direction/{batch}.parquet",
    log:
        "logs/direction-{batch}.log",
    resources:
        mem_mb=study.memory,
        runtime=study.minutes("direction"),
