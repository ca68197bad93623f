import threading
from concurrent.futures import ThreadPoolExecutor

from interverse_site import wsgi


def threads_that_answer(path, monkeypatch):
    """For each of eight requests that come at once: the thread that took it, and the one that answered."""
    monkeypatch.setattr(wsgi, "_site", lambda environ, start_response: threading.current_thread())
    together = threading.Barrier(8)

    def request(_):
        together.wait()
        return threading.current_thread(), wsgi.application({"PATH_INFO": path}, None)

    with ThreadPoolExecutor(8) as server:
        return list(server.map(request, range(8)))


def test_batches_of_records_queue_for_the_threads_that_store(monkeypatch):
    taking, answering = map(set, zip(*threads_that_answer("/api/v1/records", monkeypatch), strict=True))
    assert len(answering) <= 2 and not taking & answering


def test_a_page_does_not_wait_for_them(monkeypatch):
    assert all(taking is answering for taking, answering in threads_that_answer("/agents/", monkeypatch))
