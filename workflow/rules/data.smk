use rule graphs as data with:
    input:
        study.before("data"),
    output:
        "data/{batch}.parquet",
    log:
        "logs/data-{batch}.log",
    resources:
        mem_mb=study.memory,
        runtime=study.minutes("data"),
