import subprocess

import yaml

CLUSTER = "{spark_version: 17.3.x-scala2.13, node_type_id: m5d.large, num_workers: 2}"


def test_each_kind_of_compute_is_bound_in_the_job_through_a_variable(workdir):
    settings = f"""
        project: shop
        compute:
          etl: {{cluster: {CLUSTER}}}
          shared: {{existing_cluster_id: 0101-120000-abcd1234}}
          light: {{serverless: }}
        targets:
          prod: {{compute: {{etl: {{cluster: {{num_workers: 8}}}}}}}}
        loads:
          a: {{batch: b, sql: select 1, compute: etl}}
          b: {{batch: b, sql: select 1, compute: shared}}
          c: {{batch: b, sql: select 1, compute: light}}
    """
    job = workdir.write({"project.yml": settings}).jobs("prod")["b_1"]
    whole = {"spark_version": "17.3.x-scala2.13", "node_type_id": "m5d.large", "num_workers": 8}
    whole["data_security_mode"] = "SINGLE_USER"
    assert job["job_clusters"] == [{"job_cluster_key": "etl", "new_cluster": whole}]
    assert [{key: task[key] for key in task.keys() - {"task_key", "notebook_task"}} for task in job["tasks"]] == [
        {"job_cluster_key": "etl"},
        {"existing_cluster_id": "0101-120000-abcd1234"},
        {"disable_auto_optimization": True},
    ]
    assert "environments" not in job
    assert "targets" not in yaml.safe_load(workdir.files()["resources/b.yml"])


def test_json_copied_from_the_ui(workdir):
    cluster = """{"cluster_name": "", "spark_version": "17.3.x-scala2.13", "node_type_id": "m5d.large",
        "policy_id": "001234567890E123",
        "aws_attributes": {"first_on_demand": 1, "zone_id": "auto"},
        "enable_elastic_disk": false, "instance_pool_id": null,
        "spark_conf": {"spark.sql.shuffle.partitions": 8},
        "autotermination_minutes": 0, "init_scripts": [], "num_workers": 2}"""
    settings = f"project: shop\ndefaults: {{compute: c}}\ncompute: {{c: {{cluster: {cluster}}}}}"
    job = workdir.write({"project.yml": settings, "b/a.sql": "select 1"}).jobs()["b_1"]
    assert job["job_clusters"][0]["new_cluster"] == {
        "aws_attributes": {"first_on_demand": 1, "zone_id": "auto"},
        "enable_elastic_disk": False,
        "node_type_id": "m5d.large",
        "num_workers": 2,
        "policy_id": "001234567890E123",
        "spark_conf": {"spark.sql.shuffle.partitions": "8"},
        "spark_version": "17.3.x-scala2.13",
    }


def test_libraries_reach_clusters_and_serverless(workdir):
    settings = f"""
        project: shop
        compute:
          etl: {{cluster: {CLUSTER}, libraries: [_dist/a-1-py3-none-any.whl]}}
        targets:
          dev: {{compute: {{etl: {{serverless: {{}}}}}}}}
        defaults: {{compute: etl, libraries: [requests==2.32.0]}}
        loads:
          a: {{libraries: [_needs.txt, /Volumes/a/b/c.jar]}}
    """
    wheel = b"PK\r\n\x00"
    workdir.write(
        {"project.yml": settings, "b/a.sql": "select 1", "_dist/a-1-py3-none-any.whl": wheel, "_needs.txt": "x"}
    )
    assert workdir.tasks("prod")["a"]["libraries"] == [
        {"whl": "../files/_dist/a-1-py3-none-any.whl"},
        {"pypi": {"package": "requests==2.32.0"}},
        {"requirements": "../files/_needs.txt"},
        {"jar": "/Volumes/a/b/c.jar"},
    ]
    job = workdir.jobs("dev")["b_1"]
    (environment,), (task,) = job["environments"], job["tasks"]
    assert task["environment_key"] == environment["environment_key"]
    assert not {"libraries", "job_cluster_key", "job_clusters"} & {*task, *job}
    assert environment["spec"] == {
        "environment_version": "4",
        "dependencies": [
            "${workspace.file_path}/files/_dist/a-1-py3-none-any.whl",
            "requests==2.32.0",
            "-r ${workspace.file_path}/files/_needs.txt",
        ],
        "java_dependencies": ["/Volumes/a/b/c.jar"],
    }
    assert workdir.files()["files/_dist/a-1-py3-none-any.whl"] == wheel


def test_a_task_load_gets_compute_only_where_it_runs_on_some(workdir):
    settings = """
        project: shop
        defaults: {retries: 1}
        loads:
          script: {batch: b, task: {spark_python_task: {python_file: _code/main.py}}}
          notebook: {batch: b, task: {notebook_task: {notebook_path: _code/notebook.py}}}
          pipeline: {batch: b, task: {pipeline_task: {pipeline_id: p}}}
          each:
            batch: b
            task:
              for_each_task:
                inputs: "[1]"
                task: {task_key: one, python_wheel_task: {package_name: p, entry_point: e}}
    """
    code = {"_code/main.py": "print(1)", "_code/notebook.py": b"\xef\xbb\xbf# Databricks notebook source\r\nprint(1)"}
    tasks = workdir.write({"project.yml": settings, **code}).tasks()
    assert tasks["script"]["environment_key"] == tasks["each"]["for_each_task"]["task"]["environment_key"] == "default"
    assert tasks["script"]["spark_python_task"]["python_file"] == "${workspace.file_path}/files/_code/main.py"
    assert tasks["notebook"]["notebook_task"]["notebook_path"] == "${workspace.file_path}/files/_code/notebook"
    assert workdir.files()["files/_code/notebook.py"] == b"# Databricks notebook source\nprint(1)"
    assert tasks["pipeline"].keys() == {"task_key", "pipeline_task", "max_retries"}
    assert tasks["each"].keys() == {"task_key", "for_each_task"}
    assert workdir.jobs()["b_1"]["environments"] == [
        {"environment_key": "default", "spec": {"environment_version": "4"}}
    ]


def test_the_generated_init_script_installs_what_is_declared(workdir):
    """Run in bash, with a folder for /databricks and a stand-in for pip."""
    settings = f"""
        project: shop
        compute:
          etl:
            cluster: {CLUSTER}
            install: {{jdbc_drivers: ["_jars/it's a.jar"], python_packages: ["a>=1; echo no", "$(b)"]}}
            init_scripts: [_init/mine.sh, /Volumes/a/b/last.sh]
        defaults: {{compute: etl}}
    """
    workdir.write(
        {
            "project.yml": settings,
            "b/a.sql": "select 1",
            "_jars/it's a.jar": "jar",
            "_init/mine.sh": b"#!/bin/bash\r\ntrue\r\n",
        }
    )
    cluster = workdir.jobs()["b_1"]["job_clusters"][0]["new_cluster"]
    ours, mine, last = cluster["init_scripts"]
    assert mine == {"workspace": {"destination": "${workspace.file_path}/init/mine.sh"}}
    assert last == {"volumes": {"destination": "/Volumes/a/b/last.sh"}}
    assert workdir.files()["init/mine.sh"] == b"#!/bin/bash\ntrue\n"
    workdir.write({"python/bin/pip": '#!/bin/sh\nprintf "%s\\n" "$@"', "jars/other.jar": ""}, under="node")
    (workdir.path / "node/python/bin/pip").chmod(0o755)
    script = workdir.files()[ours["workspace"]["destination"].removeprefix("${workspace.file_path}/")].decode()
    variables = {
        name: value.replace("${workspace.file_path}", "bundle_out") for name, value in cluster["spark_env_vars"].items()
    }
    done = subprocess.run(
        ["bash", "-c", script.replace("/databricks", "node")], env=variables, capture_output=True, text=True, check=True
    )
    assert done.stdout.splitlines() == ["install", "--", "a>=1; echo no", "$(b)"]
    assert workdir.files("node")["jars/it's a.jar"] == b"jar"


def test_files_in_a_volume_are_libraries_since_the_init_script_cannot_read_them(workdir):
    driver, wheel = "/Volumes/a/b/driver.jar", "/Volumes/a/b/tools-1-py3-none-any.whl"
    settings = f"""
        project: shop
        compute:
          mixed:
            cluster: {CLUSTER}
            install: {{jdbc_drivers: [{driver}, "https://example.com/b.jar"], python_packages: [{wheel}, holidays]}}
          standard:
            cluster: {{policy_id: p, data_security_mode: USER_ISOLATION}}
            install: {{jdbc_drivers: [{driver}, "s3://bucket/c.jar"]}}
        loads:
          a: {{batch: b, sql: select 1, compute: mixed}}
          b: {{batch: b, sql: select 1, compute: standard}}
    """
    job = workdir.write({"project.yml": settings}).jobs()["b_1"]
    assert [task["libraries"] for task in job["tasks"]] == [
        [{"jar": driver}, {"whl": wheel}],
        [{"jar": driver}, {"jar": "s3://bucket/c.jar"}],
    ]
    assert ["init_scripts" in each["new_cluster"] for each in job["job_clusters"]] == [True, False]
    (script,) = [text.decode() for path, text in workdir.files().items() if path.startswith("init/")]
    assert "/Volumes" not in script
    assert "holidays" in script
    assert "https://example.com/b.jar" in script


def test_a_cluster_is_dedicated_unless_it_or_a_policy_says_otherwise(workdir):
    settings = f"""
        project: shop
        compute:
          own: {{cluster: {CLUSTER.replace("}", ", data_security_mode: USER_ISOLATION}")}}}
          policy: {{cluster: {{policy_id: p}}}}
          silent: {{cluster: {CLUSTER}}}
        loads:
          a: {{batch: b, sql: select 1, compute: own}}
          b: {{batch: b, sql: select 1, compute: policy}}
          c: {{batch: b, sql: select 1, compute: silent}}
          d: {{batch: b, sql: select 1, raw_task: {{new_cluster: {CLUSTER}}}}}
    """
    job = workdir.write({"project.yml": settings}).jobs()["b_1"]
    modes = [each["new_cluster"].get("data_security_mode") for each in (*job["job_clusters"], job["tasks"][3])]
    assert modes == ["USER_ISOLATION", None, "SINGLE_USER", "SINGLE_USER"]


def test_a_cluster_without_unity_catalog_is_kept_where_no_load_needs_that(workdir):
    settings = """
        project: shop
        targets: {dev: {catalog: hive_metastore}, prod: off}
        compute:
          old: {cluster: {policy_id: p, spark_version: 12.2.x-scala2.12, data_security_mode: NONE}}
          hive: {cluster: {policy_id: p, spark_version: 13.3.x-scala2.12, data_security_mode: NONE}}
        loads:
          a: {batch: b, compute: old, task: {notebook_task: {notebook_path: /Workspace/a}}}
          b: {batch: b, compute: hive, sql: select 1}
    """
    assert workdir.write({"project.yml": settings}).ok("build").err == ""


def test_every_line_for_pip_gets_past_the_cli(workdir):
    as_they_are = [
        "requests[socks]>=2.31,<3",
        "--index-url https://example.com/simple",
        "-c /Volumes/a/b/constraints.txt",
        "-r /Volumes/a/b/requirements.in",
        "tools @ https://example.com/tools-1-py3-none-any.whl",
        "git+https://example.com/tools.git@v1",
        "holidays==${var.version}",
    ]
    like_files = [
        "ruamel.yaml",
        "pandas==2.*",
        "requests>=2.31, <3",
        'tomli; python_version < "3.11"',
        "six===1.16.0",
        "attrs (>=23)",
        "mine @ file:///Volumes/a/b/mine-1-py3-none-any.whl",
    ]
    lines = [*as_they_are, *like_files, "_dist/a-1-py3-none-any.whl[excel]"]
    settings = {
        "project": "shop",
        "variables": {"version": {"default": "0.80"}},
        "compute": {"light": {"serverless": {"dependencies": lines}}},
        "loads": {"a": {"batch": "b", "sql": "select 1", "compute": "light", "libraries": ["zope.interface"]}},
    }
    workdir.write({"project.yml": yaml.safe_dump(settings), "_dist/a-1-py3-none-any.whl": b"PK"})
    deployed = workdir.jobs()["b_1"]["environments"][0]["spec"]["dependencies"]
    assert deployed[: len(as_they_are)] == [line.replace("${var.version}", "0.80") for line in as_they_are]
    assert deployed.pop(-2) == "${workspace.file_path}/files/_dist/a-1-py3-none-any.whl[excel]"
    files = workdir.files()
    shipped = [files[line.removeprefix("-r ${workspace.file_path}/")] for line in deployed[len(as_they_are) :]]
    assert [text.decode().splitlines()[1:] for text in shipped] == [[line] for line in (*like_files, "zope.interface")]
    assert "files/_dist/a-1-py3-none-any.whl" in files


def test_git_can_be_turned_on_and_off(workdir):
    git = "git: {url: 'https://example.com/r.git', provider: gitLab, commit: 0123abc, folder: .}"
    job = workdir.write({"project.yml": "project: shop", "git.yml": git, "b/a.sql": "select 1"}).jobs()["b_1"]
    assert job["git_source"] == {
        "git_url": "https://example.com/r.git",
        "git_provider": "gitLab",
        "git_commit": "0123abc",
    }
    assert job["tasks"][0]["notebook_task"] == {"notebook_path": "notebooks/b/a", "source": "GIT"}
    job = workdir.write({"git.yml": ""}).jobs()["b_1"]
    assert "git_source" not in job
    assert job["tasks"][0]["notebook_task"]["source"] == "WORKSPACE"


def test_a_variable_can_hold_a_secret_reference(workdir):
    settings = """
        project: shop
        variables: {key: {default: "{{secrets/dev/key}}"}}
        compute: {etl: {cluster: {policy_id: p}, spark_conf: {fs.s3a.secret.key: "${var.key}"}}}
    """
    workdir.write({"project.yml": settings}).ok("build")
    assert "holds a secret" in workdir.write({"prod.yml": "targets: {prod: {variables: {key: hunter2}}}"}).refused()


def test_raw_fields_can_add_to_the_generated_notebook_task(workdir):
    settings = (
        "project: shop\nloads: {a: {batch: b, sql: select 1, raw_task: {notebook_task: {base_parameters: {x: y}}}}}"
    )
    assert workdir.write({"project.yml": settings}).tasks()["a"]["notebook_task"].keys() == {
        "notebook_path",
        "source",
        "base_parameters",
    }
