use rule graphs as structure with:
    input:
        study.before("structure"),
    output:
        "structure/{batch}.parquet",
    log:
        "logs/structure-{batch}.log",
    resources:
        mem_mb=study.memory,
        runtime=study.minutes("structure"),
