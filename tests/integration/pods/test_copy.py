"""`copy`, in both directions."""

import hashlib
import io
import json
import os
import random
import stat
import subprocess
import sys
import tarfile

import pytest

from sandbox import RealNodeCluster, eventually
from sandbox.cutter import Cutter
from sandbox.ssh_host import SshHost
from support.engine import in_background
from support.objects import config_map

pytestmark = pytest.mark.real_node
NAMES = [
    "plain",
    "a b",
    " padded ",
    "-rf",
    'it\'s "quoted"',
    "$(touch pwned)",
    "*",
    "back\\slash",
    "é😀",
    ".hidden",
    "..two",
]


def contents(root):
    def of(path):
        mode = stat.S_IMODE(path.lstat().st_mode)
        return os.readlink(path) if path.is_symlink() else path.is_dir() or (path.read_bytes(), mode)

    return {str(path.relative_to(root)): of(path) for path in root.rglob("*")}


def thrice(copy, **options):
    """In check mode, for real, and again."""
    results = [copy(check=check, **options) for check in (True, False, False)]
    assert [each["changed"] for each in results] == [True, True, False]
    return results[1]


@pytest.mark.parametrize("size", [0, 3_000_000])
def test_a_file_goes_there_and_back(box, sh, tmp_path, size):
    data = random.Random(0).randbytes(size)
    (tmp_path / "tool").write_bytes(data)
    (tmp_path / "tool").chmod(0o750)
    digest = hashlib.sha256(data).hexdigest()

    there = thrice(box.copy, src=str(tmp_path / "tool"), dest="-new dir/-it's $x")
    back = thrice(box.copy, direction="from_pod", src="-new dir/-it's $x", dest=str(tmp_path / "new" / "back"))

    assert sh('sha256sum < "$1"; stat -c %a "$1"', "/tmp/-new dir/-it's $x").split() == [digest, "-", "750"]
    assert contents(tmp_path / "new") == {"back": (data, 0o750)}
    assert {(each["checksum"], each["size"], each["pod"]) for each in (there, back)} == {
        (f"sha256:{digest}", size, "box")
    }


def test_a_directory_goes_there_and_back_without_find(box, sh, tmp_path):
    sh("rm /bin/find")
    source = tmp_path / "site"
    for name in NAMES:
        (source / name).mkdir(parents=True)
        (source / name / name).write_text(name)
    (source / "empty").mkdir()
    (source / "plain" / "link").symlink_to("../a b/a b")

    there = thrice(box.copy, src=str(source), dest="/srv")
    sh("cd /srv/site/plain; ln plain hard")
    back = thrice(box.copy, direction="from_pod", src="/srv/site/", dest=str(tmp_path / "back"))

    assert (there["dest"], back["dest"]) == ("/srv/site", str(tmp_path / "back"))
    assert contents(tmp_path / "back") == {**contents(source), "plain/hard": contents(source)["plain/plain"]}
    (source / "plain" / "plain").write_text("new")
    thrice(box.copy, src=f"{source}/", dest="/srv/site")
    assert (
        sh("cd /srv/site/plain; cat plain hard; ls -A /tmp; ls -A .. | grep -c -e slipway -e ^pwned || true")
        == "newplain0"
    )


def test_a_file_goes_into_a_directory_and_keeps_the_mode_and_owner_that_it_finds(box, sh, tmp_path):
    (tmp_path / "a").write_text("new")
    sh("mkdir real; ln -s real linked; echo old > real/a; chmod 600 real/a; chown 70:70 real/a")
    assert thrice(box.copy, src=str(tmp_path / "a"), dest="linked")["dest"] == "linked/a"
    assert sh("cat real/a; stat -c ' %a %u' real/a") == "new 600 70"
    thrice(box.copy, content="new", dest="real/a", mode="0640")
    assert sh("stat -c %a real/a") == "640"
    (tmp_path / "in").mkdir()
    thrice(box.copy, direction="from_pod", src="linked/a", dest=str(tmp_path / "in"), mode=0o600)
    assert contents(tmp_path / "in") == {"a": (b"new", 0o600)}


def test_a_private_directory_stays_private(box, sh, tmp_path):
    (tmp_path / "private").mkdir(0o700)
    (tmp_path / "private/key").write_text("key")
    box.copy(src=str(tmp_path / "private"), dest="new/")
    box.copy(src=str(tmp_path / "private/key"), dest="other/.")
    box.copy(src="new/private", dest=str(tmp_path / "back"), direction="from_pod")
    assert sh("stat -c %a new new/private; ls other").split() == ["755", "700", "key"]
    assert (tmp_path / "back/private").stat().st_mode & 0o777 == 0o700


def test_a_mounted_config_map_can_be_fetched(engine, start, tmp_path):
    engine.apply(config_map("settings"))
    mount = {"volumeMounts": [{"name": "settings", "mountPath": "/settings"}]}
    start("app", container=mount, volumes=[{"name": "settings", "configMap": {"name": "settings"}}])
    for src in ("/settings", "/settings/key"):
        thrice(engine.copy, name="app", direction="from_pod", src=src, dest=f"{tmp_path}/")
    assert [(tmp_path / each).read_text() for each in ("settings/key", "key")] == ["value", "value"]
    assert "Read-only" in engine.copy(name="app", content="x", dest="/settings/new", fails=True)["msg"]


def test_each_failure_has_its_cause(box, sh, tmp_path):
    def cause(**options):
        return box.copy(fails=True, **options)["msg"]

    (tmp_path / "file").write_text("kept")
    assert "/none does not exist" in cause(src=str(tmp_path / "none"), dest="/a")
    assert "/none does not exist" in cause(direction="from_pod", src="/none", dest=str(tmp_path))
    assert "is a file, and is not replaced by a directory" in cause(
        direction="from_pod", src="/etc/", dest=f"{tmp_path}/file"
    )
    assert "needs the name of a file" in cause(content="x", dest="/etc")
    assert box.copy(content="x", dest="/etc", fails=True)["pod"] == box.exec(command="true")["pod"]
    assert "reports no size" in cause(direction="from_pod", src="/proc/version", dest=str(tmp_path))
    sh("rm /bin/sh")
    assert "needs sh and tar" in cause(content="x", dest="/a")
    assert list(contents(tmp_path)) == ["file"]


def test_links_that_lead_out_and_pipes_are_left_with_a_warning(box, sh, tmp_path):
    sh("mkdir d; cd d; ln -s /etc absolute; ln -s ../x up; ln -s . here; ln -s here/.. around; mkfifo pipe")
    result = box.copy(direction="from_pod", src="d/", dest=str(tmp_path))
    assert (os.listdir(tmp_path), len(result["warnings"])) == (["here"], 4)


@pytest.mark.parametrize("member", ["../outside", "ABSOLUTE", "link/outside"])
def test_nothing_in_an_archive_is_written_outside(box, sh, tmp_path, member):
    archive = tmp_path / "answer.tar"
    with tarfile.open(archive, "w") as tar:
        link, entry = tarfile.TarInfo("link"), tarfile.TarInfo(member.replace("ABSOLUTE", str(tmp_path / "outside")))
        link.type, link.linkname, entry.size = tarfile.SYMTYPE, "..", 5
        top = tarfile.TarInfo(".")
        top.type = tarfile.DIRTYPE
        tar.addfile(top)
        tar.addfile(link)
        tar.addfile(entry, io.BytesIO(b"other"))
    box.copy(src=str(archive), dest="/answer.tar")
    # Busybox's shell would run its own tar, whatever the PATH has.
    shell = '#!/bin/sh\nexec /bin/sh -c "tar() { cat /answer.tar; }; $2" "$3" "$4"\n'
    sh("mkdir d; echo right > d/file")
    box.copy(content=shell, dest="/usr/local/bin/sh", mode="0755")

    result = box.copy(direction="from_pod", src="d/", dest=str(tmp_path / "dest"), retry_timeout=0, fails=True)

    assert "not inside" in result["msg"]
    assert list(contents(tmp_path)) == ["answer.tar"]


@pytest.mark.parametrize("direction", ["to_pod", "from_pod"])
def test_a_cut_leaves_the_old_file_or_the_whole_new_one(box, sh, cluster, tmp_path, direction):
    chance, local = random.Random(1), tmp_path / "data"
    old, new = b"old", chance.randbytes(1_000_000)
    way, src, dest = ("to_server", str(local), "data") if direction == "to_pod" else ("to_client", "data", str(local))
    for number in range(6):
        local.write_bytes(old if direction == "to_pod" else new)
        box.copy(src=str(local), dest="data")
        local.write_bytes(new if direction == "to_pod" else old)
        may_retry = number % 2 == 1
        with Cutter(cluster, **{way: chance.randrange(len(new))}) as cutter:
            options = {"kubeconfig": cutter.kubeconfig, "retry_timeout": 60 * may_retry, "fails": not may_retry}
            box.copy(direction=direction, src=src, dest=dest, **options)
        eventually(lambda: sh("ls -A") == "data")
        found = sh("sha256sum data")[:64] if direction == "to_pod" else hashlib.sha256(local.read_bytes()).hexdigest()
        assert (found, os.listdir(tmp_path)) == (hashlib.sha256(new if may_retry else old).hexdigest(), ["data"])


@pytest.mark.parametrize("way", ["local", "become", "ssh"])
def test_the_files_are_the_controllers_wherever_the_task_runs(playbook, box, sh, cluster, namespace, tmp_path, way):
    if way == "ssh" and (missing := SshHost.missing_requirements()):
        pytest.skip(f"a managed host needs {', '.join(missing)}")
    playbook.write("files/site/it's $HOME.bin", "open")
    secret, password = playbook.write("files/site/key", "hunter22"), playbook.write("password", "word")
    encrypt = [playbook.programs / "ansible-vault", "encrypt", f"--vault-password-file={password}", secret]
    subprocess.run(encrypt, env=playbook.environment, input=b"", capture_output=True, check=True)
    secret.rename(secret.with_name("$HOME.key"))
    pod = {"label_selectors": ["app=box"], "namespace": namespace}
    there = {"slipway.k8s.copy": {**pod, "src": "site/", "dest": "/srv"}}
    back = {"slipway.k8s.copy": {**pod, "direction": "from_pod", "src": "/srv/", "dest": "back"}}
    tasks = [there, there, back, back, {"slipway.k8s.copy": {**pod, "content": "{{ '{{' }} text", "dest": "/note"}}]
    arguments = ["-vvv", f"--vault-password-file={password}"]

    if way == "ssh":
        with SshHost({"root/.kube/config": cluster.kubeconfig}) as host:
            variables = {
                "ansible_ssh_common_args": f"-F {host.client_config}",
                "ansible_control_path_dir": str(host.client_config.parent),
                "ansible_python_interpreter": sys.executable,
            }
            outcome = playbook.run(tasks, *arguments, "-i", "sandbox,", "-e", json.dumps(variables), hosts="all")
    else:
        environment = {"KUBECONFIG": str(cluster.kubeconfig)}
        become = {"become": way == "become", "become_method": "su", "vars": {"ansible_become_allow_same_user": True}}
        outcome = playbook.run([{**each, "environment": environment} for each in tasks], *arguments, **become)

    assert [each["changed"] for each in outcome.results] == [True, False, True, False, True]
    assert sh("cat /srv/*.key /note") == "hunter22{{ text"
    assert [(tmp_path / "back" / name).read_text() for name in ("$HOME.key", "it's $HOME.bin")] == ["hunter22", "open"]
    assert "hunter22" not in outcome.output


@pytest.mark.parametrize("user", [0, 1000])
def test_an_upload_needs_no_privilege_and_gets_the_date_and_the_directorys_group(engine, start, tmp_path, user):
    container = {
        "securityContext": {"runAsUser": user, "runAsGroup": user, "capabilities": {"drop": ["ALL"]}},
        "volumeMounts": [{"name": "uploads", "mountPath": "/srv/uploads"}],
    }
    start("app", container=container, securityContext={"fsGroup": 2000}, volumes=[{"name": "uploads", "emptyDir": {}}])
    app = engine.but(name="app")
    (tmp_path / "uploads" / "new").mkdir(parents=True)
    for name in ("a", "new/b"):
        (tmp_path / "uploads" / name).write_text(name)

    thrice(app.copy, src=f"{tmp_path}/", dest="/srv")
    app.copy(content="later", dest="/srv/uploads/new/c")

    lines = app.exec(command=f"find /srv/uploads -mindepth 1 -mmin -60 -user {user} -group 2000")
    assert sorted(lines["stdout_lines"]) == [f"/srv/uploads/{name}" for name in ("a", "new", "new/b", "new/c")]


def test_a_directory_is_fetched_while_a_log_grows_and_without_what_is_unreadable(engine, start, tmp_path):
    script = (
        "mkdir /data/lost+found; echo > /data/key; chmod 0 /data/*; while :; do echo x; usleep 500; done >/data/log"
    )
    container = {"securityContext": {"runAsUser": 1000}, "volumeMounts": [{"name": "data", "mountPath": "/data"}]}
    start("app", script, container, volumes=[{"name": "data", "emptyDir": {}}])
    app = engine.but(name="app")
    eventually(lambda: app.exec(command="test -s /data/log", fails=None)["rc"] == 0)
    fetch = app.but(direction="from_pod", dest=str(tmp_path), retry_timeout=0)

    [warning] = fetch.copy(src="/data/")["warnings"]

    assert ("lost+found" in warning, "key" in warning) == (True, True)
    assert set((tmp_path / "log").read_text().split()) == {"x"}
    for name in ("key", "lost+found"):
        assert "Permission denied" in fetch.copy(src=f"/data/{name}", fails=True)["msg"]
    assert not (tmp_path / "key").exists()


def test_a_kubelet_that_stops_is_no_success_and_is_waited_for(box, sh, cluster, tmp_path):
    node = cluster.nodes[0]
    # The upload stays in its middle for as long as /hold exists.
    hold = "tar() { : > /reached; while [ -e /hold ]; do sleep 0.1; done; false; }"
    box.copy(content=f'#!/bin/sh\ns=$2; shift 2; exec /bin/sh -c \'{hold}; \'"$s" "$@"\n', dest="/sh", mode="0755")
    sh("echo old > data; touch /hold; mkdir -p /usr/local/bin; mv /sh /usr/local/bin")
    cut = in_background(box.copy, content="new", dest="data", retry_timeout=0, fails=None)
    eventually(lambda: box.exec(command="test -e /reached", fails=None)["rc"] == 0)
    try:
        node.kubelet_switch.touch()
        eventually(lambda: not node.kubelet_runs.exists())
        assert "the stream ended before" in cut.result()["msg"]
        # A fetch sends no input. With input left unread, the API server now and then hangs up without its message.
        refused = box.copy(direction="from_pod", src="data", dest=str(tmp_path), retry_timeout=0, fails=True)["msg"]
        assert "connection refused" in refused
        assert "needs sh" not in refused
        assert not box.exec(command="true", retry_timeout=0, fails=True)["changed"]
        waiting = in_background(box.exec, command="cat data")
    finally:
        node.kubelet_switch.unlink()
    assert waiting.result()["stdout"] == "old"
    box.exec(command="rm /hold /usr/local/bin/sh")
    eventually(lambda: sh("ls -A") == "data")


def test_the_kernels_files_are_refused_at_once(box, tmp_path):
    fetch = box.but(direction="from_pod", dest=str(tmp_path))
    for src in ("/proc/sys/kernel/random", "/sys/class/net/lo/mtu", "/"):
        assert "reports no size" in fetch.copy(src=src, fails=True)["msg"]
    assert fetch.copy(src="/proc/self/root/etc/hosts")["size"]


def test_a_name_with_a_line_break_is_fetched_but_not_uploaded(box, sh, tmp_path):
    sh("mkdir odd; touch 'odd/two\nlines'")
    thrice(box.copy, direction="from_pod", src="odd/", dest=str(tmp_path))
    assert os.listdir(tmp_path) == ["two\nlines"]
    assert "line break" in box.copy(src=str(tmp_path), dest="new", fails=True)["msg"]


def test_a_path_may_start_at_home_and_names_inside_stay_text(box, sh, playbook, namespace, tmp_path):
    sh('mkdir -p "$HOME"')
    playbook.write("site/~/$HOME", "text")
    thrice(box.copy, content="one", dest="~/one")
    box.copy(src=f"{tmp_path}/site/~/$HOME", dest="~")
    box.copy(src=str(tmp_path / "site"), dest="~")
    assert sh("ls -A; cd; cat one '$HOME' 'site/~/$HOME'") == "onetexttext"
    playbook.environment["BACKUPS"] = str(tmp_path / "backups")
    fetch = {"name": "box", "namespace": namespace, "direction": "from_pod", "src": "~/site", "dest": "$BACKUPS/x"}
    playbook.run([{"slipway.k8s.copy": fetch}])
    assert (tmp_path / "backups/x/site/~/$HOME").read_text() == "text"


def test_a_mounted_file_is_named_and_an_unreadable_one_is_replaced(engine, start):
    mounts = [{"name": "data", "mountPath": "/data"}]
    first = {"name": "first", "image": RealNodeCluster.image, "command": ["touch", "/data/f"], "volumeMounts": mounts}
    mounted = {"name": "data", "mountPath": "/data/mounted", "subPath": "f"}
    spec = {"securityContext": {"runAsUser": 1000}, "volumes": [{"name": "data", "emptyDir": {}}]}
    start("app", container={"volumeMounts": [*mounts, mounted]}, initContainers=[first], **spec)
    app = engine.but(name="app")
    for content in ("old", "new"):
        assert app.copy(content=content, dest="/data/drop", mode="0200")["changed"]
    assert app.exec(command="sh -c 'chmod 600 /data/drop; cat /data/drop'")["stdout"] == "new"
    assert "/data/mounted is a mount point" in app.copy(content="x", dest="/data/mounted", fails=True)["msg"]
