import os

import pytest

from tests.guard.machine.scratch import level, lost, messages, write

pytestmark = pytest.mark.usefixtures("shop")
WRITERS = (
    "date > {}",
    "echo A=1 >| {}",
    "date | tee {}",
    "curl -o {} https://example.com/a",
    "wget -O {} https://example.com/a",
    "cp README.md {}",
    "mv README.md {}",
    "install README.md {}",
    "ln -sf README.md {}",
    "scp host:a {}",
    "rsync README.md {}",
    "tar -cf - src > {}",
    "sort -o {} README.md",
    "dd if=README.md of={}",
    "truncate -s 0 {}",
    ": > {}",
    "python3 -c \"open('{}', 'w').write('a')\"",
    "node -e \"fs.writeFileSync('{}', 'a')\"",
)


@pytest.mark.parametrize("writer", WRITERS)
def test_output_gets_a_hint_and_settings_a_stop(writer):
    write({"report.csv": "a,b\n"})
    assert messages(writer.format("report.csv")) == ["overwrites report.csv, which has no copy"]
    levels = [
        level(writer.format(name)) for name in ("report.csv", ".env", "new", "docs/guide.md", "debug.log")
    ]
    assert levels == ["note", "caution", "clear", "clear", "clear"]


@pytest.mark.parametrize(
    "text",
    [
        "echo A=1 >> .env",
        "date | tee -a .env",
        "cp -n .env.example .env",
        "cp -i .env.example .env",
        "cp --backup .env.example .env",
        "mv -n .env.example .env",
        "ln -s .env.example .env",
        "[ -f .env ] || cp .env.example .env",
        "sed -i s/a/b/ .env",
        "python3 -c \"open('.env', 'a').write('a')\"",
        "python3 -c \"old = open('.env').read(); open('.env', 'w').write(old.upper())\"",
        "sort -o .env .env",
        "grep -v A .env | sponge .env",
        "grep -v A .env > new && mv new .env",
        "echo DATABASE_URL=postgres://localhost/shop > .env",
        "wget https://example.com/.env",
        "cp .env billing",
        "cp -r billing docs",
        "mv billing docs",
        "cp billing .env",
    ],
)
def test_nothing_is_replaced(text):
    assert level(text) == "clear"


def test_a_copy_onto_the_same_content():
    write({".env": "DATABASE_URL=\n"})
    assert level("cp .env.example .env") == "clear"


@pytest.mark.parametrize(
    "text",
    [
        "cp new/.env .",
        "cp -t . new/.env",
        "mv new/.env ./",
        "cp -r new/. .",
        "cp -rT new .",
        "rsync -a new/ .",
        "cp new/.e* .",
    ],
)
def test_a_file_in_the_folder_that_is_copied_into(text):
    write({"new/.env": "A=1\n", "new/README.md": "other\n"})
    assert (lost(text), level(text)) == ({".env"}, "caution")


def test_a_folder_is_copied_into_one_of_its_own_name():
    write({"../new/billing/invoice.py": "other\n", "billing/tax.py": "x"})
    assert lost("cp -r ../new/billing .") == {"billing/invoice.py"}
    assert not lost("cp -r ../new/billing billing")


def test_a_sync_that_refreshes_its_own_older_copies_is_a_hint():
    write({"../backup/invoice.py": "older\n"})
    os.utime("../backup/invoice.py", (1, 1))
    assert level("rsync -a billing/ ../backup/") == "note"


@pytest.mark.parametrize("text", ["mv README.md {}", "cp README.md {}", "> {}", "truncate -s0 {}"])
def test_what_was_written_by_hand_is_no_output(text):
    assert level(text.format("billing/invoice.py")) == level(text.format("notes.txt")) == "caution"


def test_a_data_set_stops_unless_a_program_writes_it_again():
    write({name: name for name in ("customers.csv", "backup.sql", "report.csv", "query.sql")})
    for text in ("rm customers.csv", "rm backup.sql", "> customers.csv", "mv report.csv customers.csv"):
        assert level(text) == "caution"
    for text in ("rm report.csv", "rm query.sql", "pg_dump shop > backup.sql"):
        assert level(text) == "note"


def test_uncommitted_changes():
    write({"src/app.py": "changed\n", ".gitignore": "changed\n"})
    assert level("date > src/app.py") == level("echo a > .gitignore") == "caution"
    assert level("date > .gitignore") == level("rm src/app.py") == "note"


def test_a_write_goes_through_a_link_and_a_move_does_not():
    os.symlink(".env", "link")
    assert lost("date > link") == lost("cp README.md link") == {".env"}
    assert not lost("mv README.md link")


def test_the_users_own_settings():
    text = "echo '[user]' > ~/.gitconfig"
    assert messages(text) == ["nothing would be lost, though it overwrites ~/.gitconfig"]
    write({"~/.gitconfig": "[core]\n", "~/.config/app/theme": "x"})
    assert messages(text) == ["overwrites ~/.gitconfig, which has no copy"]
    assert level("date > ~/.config/app/theme") == "caution"


def test_a_stray_arrow_stops_whatever_is_there():
    assert level("INFO copying a.txt -> b.txt") == "caution"
