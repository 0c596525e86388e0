from relpipe.pipeline.rules import Run

study = Run.open(workflow.configfiles, config, workflow.resource_settings.cores)


workdir: study.folder


envvars:
    "RELPIPE_PLAN",


wildcard_constraints:
    batch=r"\d+",


onsuccess:
    study.finish()


onerror:
    study.explain()
