def test_a_project_can_override_a_template(workdir):
    files = {"project.yml": "project: shop", "b/p.py": "def load(run): pass"}
    workdir.write(files | {"_templates/loads/python.py.j2": "print({{ load.name | py }})\nrun.call({{ module | py }})"})
    workdir.ok("build")
    assert workdir.files()["notebooks/b/p.py"].endswith(b'    print("p")\n    run.call("b/p")\n')
    workdir.write({"_templates/loads/python.py.j2": "fine\n{{ modul }}"})
    assert workdir.refused() == "metadata/_templates/loads/python.py.j2:2: this template failed: 'modul' is undefined\n"
