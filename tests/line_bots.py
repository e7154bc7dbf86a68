"""Bots that read and print lines, or speak an older protocol, to play alone and hosted."""

SENSIBLE = """\
$| = 1; <STDIN>;
while (<STDIN>) { my ($trial, $step, $angle, $speed) = split;
    print $speed > 14 ? -1 : $speed > 7 ? 0 : 1, " ", $angle > 0 ? -1 : 1, "\\n" }
"""
TWO_SENSORS = 'sensors = ["angle_to_waypoint", "speed"]\n'


def perl(script=SENSIBLE, keys=TWO_SENSORS):
    return {"bot.toml": f'run = "perl bot.pl"\nprotocol = "lines"\n{keys}', "bot.pl": script}


def answering(statement):
    return f"$| = 1; <STDIN>; while (<STDIN>) {{ {statement} }}"


# A script, and what its author must be told.
MISTAKES = {
    "no flush": (SENSIBLE.removeprefix("$| = 1;"), "it did not flush"),
    "debug line": (answering('print "here\\n1 0\\n"'), "it printed 'here', which is not 2 numbers"),
    "answers the header": ('$| = 1; print "1 0\\n" while <STDIN>', "the column names"),
    "too few": (answering('print "1\\n"'), "'1', which is too few numbers"),
    "too many": (answering('print "1 0 0\\n"'), "'1 0 0', which is too many numbers"),
    "out of range": (answering('print "1 2\\n"'), "'1 2', where steer is out of range"),
    "twice": (answering('print "1 0\\n1 0\\n"'), "too many lines"),
    "no newline": (answering('print "1 0"'), "with no newline"),
    "endless line": (answering('print "1" while 1'), "a line of over 1000 bytes"),
    "exits early": (answering('exit 3 if (split)[1] == 5; print "1 0\\n"'), "exited with code 3"),
    "never reads": ("exit 4", "exited with code 4, and did not read its standard input"),
}

CLIENT_OF_2007 = """\
use IO::Socket::INET;
my $server = IO::Socket::INET->new("127.0.0.1:" . ($ARGV[0] // 6524)) or die;
while (<$server>) {
    my ($kind, undef, $speed, $angle) = split;
    my $command = 3 * ($speed > 14 ? 0 : $speed > 7 ? 1 : 2) + ($angle > 0 ? 0 : 2);
    print $server "$command\\n";
}
"""
CLIENT_OF_SCR = """\
use IO::Socket::INET;
my $server = IO::Socket::INET->new(PeerAddr => "127.0.0.1:" . ($ARGV[0] // 3001), Proto => "udp");
$server->send("SCR(init)");
while ($server->recv($_, 2000), !/shutdown/) {
    $server->send("(accel 1)(gear 1)") unless /identified/;
}
"""


def old_client(script=CLIENT_OF_2007, port="$SIMPLERACE_PORT"):
    return {"bot.toml": f'run = "perl bot.pl {port}"\nprotocol = "legacy"\n', "bot.pl": script}


def write(files, folder):
    folder.mkdir()
    for name, text in files.items():
        (folder / name).write_text(text)
