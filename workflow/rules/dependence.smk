use rule graphs as dependence with:
    input:
        study.before("dependence"),
    output:
        "dependence/{batch}.parquet",
    log:
        "logs/dependence-{batch}.log",
    resources:
        mem_mb=study.memory,
        runtime=study.minutes("dependence"),
