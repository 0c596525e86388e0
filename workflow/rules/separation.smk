use rule graphs as separation with:
    input:
        study.before("separation"),
    output:
        "separation/{batch}.parquet",
    log:
        "logs/separation-{batch}.log",
    resources:
        mem_mb=study.memory,
        runtime=study.minutes("separation"),
