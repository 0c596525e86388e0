use rule graphs as effects with:
    input:
        study.before("effects"),
    output:
        "effects/{batch}.parquet",
    log:
        "logs/effects-{batch}.log",
    resources:
        mem_mb=study.memory,
        runtime=study.minutes("effects"),
