"""Each limit, against a paste that goes past it by a bounded amount."""

MIB = 1024 * 1024


def test_the_runners_time_limit_wins_over_the_jobs(box, sleeper):
    box.configure("limits.seconds = 1")
    result = box.run(sleeper)
    assert result.returncode == 124
    assert "1 s at most" in result.stderr


def test_processes(box):
    box.configure("limits.processes = 50")
    forks = "for (1..200) { defined($pid = fork) or last; $pid or sleep(200), exit; $made++ } print $made"
    assert 40 <= int(box.output(f"perl -e '{forks}'")) < 50


def test_memory_of_one_process(box):
    box.configure("limits.memory_mib = 64")
    result = box.run("for size in 16M 256M; do dd bs=$size count=1 status=none </dev/zero | wc -c; done")
    assert result.stdout.startswith(f"{16 * MIB}\n")
    assert "memory exhausted" in result.stdout


def test_memory_of_all_processes_together(box, sleeper):
    box.configure("limits.memory_mib = 64")
    status, report = box.report(f"for n in 1 2 3 4; do dd bs=32M count=1 </dev/zero | {sleeper} & done; wait")
    assert (status, report["status"]) == (137, "incomplete")
    assert "the box went past its limit of 64 MiB of memory" in report["notices"]
    assert not sleeper.pids()


def test_one_large_file(box):
    box.configure("limits.disk_mib = 16")
    size = box.output("head -c 64M /dev/zero >file; wc -c <file").split()[-1]
    assert 15 * MIB < int(size) <= 16 * MIB


def test_files_in_all_places_together(box):
    box.configure("limits.disk_mib = 16")
    places = "~/a ~/b /tmp/a /tmp/b /dev/shm/a /dev/shm/b /usr/bin/a /etc/a".split()
    files = " ".join(f"{place}-shellguard-marker" for place in places)
    result = box.run(f"for file in {files}; do head -c 8M /dev/zero >$file; done 2>&-; cat {files} | wc -c")
    assert 15 * MIB < int(result.stdout) <= 16 * MIB
    assert "limit of 16 MiB of files" in result.stderr


def test_empty_files_count_as_memory(shellguard, sleeper):
    shellguard.configure("limits.memory_mib = 16")
    result = shellguard.run(f"seq 30000 | xargs touch; {sleeper}")
    assert "limit of 16 MiB of memory" in result.stderr


def test_output_is_cut_and_the_paste_goes_on(box):
    box.configure("limits.output_mib = 1")
    status, report = box.report("yes | head -c 64M; exit 5")
    assert (status, report["status"], report["truncated"]) == (5, "finished", True)
    assert report["output"] == "y\n" * (MIB // 2)
    assert sum("output past 1 MiB" in notice for notice in report["notices"]) == 1


def test_output_just_at_the_limit_is_whole(shellguard):
    shellguard.configure("limits.output_mib = 1")
    _, report = shellguard.report("yes | head -c 1M")
    assert (len(report["output"]), report["truncated"]) == (MIB, False)
