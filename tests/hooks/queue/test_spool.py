import os

from hooks.queue import spool


def test_the_worker_leaves_the_hooks_process_group_on_a_python_that_cannot_start_a_session(tmp_path, monkeypatch):
    real_spawn, started = os.posix_spawn, []

    def spawn_as_conda_forge_does(*arguments, setsid=False, **options):
        if setsid:
            raise NotImplementedError("posix_spawn: setsid unavailable on this platform")
        started.append(real_spawn(*arguments, **options))

    worker = tmp_path / "worker.py"
    worker.write_text(f"import os; open({str(tmp_path / 'group')!r}, 'w').write(str(os.getpgrp()))")
    monkeypatch.setattr(spool, "launcher", lambda: str(worker))
    monkeypatch.setattr(os, "posix_spawn", spawn_as_conda_forge_does)

    spool.wake_worker()

    [pid] = started
    os.waitpid(pid, 0)
    assert (tmp_path / "group").read_text() == str(pid)
