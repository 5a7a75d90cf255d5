"""The caps in the harnesses' records, against the real clients."""

from fmstart.harnesses import named


def text_at_every_cap(caps):
    """As many bytes as the tool takes, in as many lines, one of them as wide as a line may be."""
    lines = ["w" * (caps.tool_width or 1_000)]
    count = (caps.tool_lines or 2_500) - 2
    width = (caps.tool - len(lines[0]) - 10) // count - 1
    lines += (str(n % 10) * width for n in range(count))
    text = "".join(f"{line}\n" for line in lines)
    # What is left over widens the first few lines.
    spare = caps.tool - len(text) - len("end\n")
    lines[1 : spare + 1] = (f"{line}+" for line in lines[1 : spare + 1])
    return "\n".join([*lines, "end\n"])


def test_a_tools_output_arrives_whole_at_its_cap_and_not_a_little_past_it(any_client):
    caps = named(any_client.name).caps
    text = text_at_every_cap(caps)
    assert len(text) == caps.tool
    for output, arrives in [(text, True), (text + "a little more\n" * 20, False)]:
        any_client.world.write("output", output)
        assert (output.strip() in any_client.last_request("cat output")) == arrives
