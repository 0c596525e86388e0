rule report:
    input:
        study.receipts,
    output:
        "report/all.parquet",
    log:
        "logs/report.log",
    localrule: True
    shell:
        "{study.python:q} -m relpipe.pipeline.job report > {log} 2>&1"
