#!/usr/bin/env python3
"""Fails if a microkernel loop in an x86-64 object file stores a vector register to the stack, or reloads one.

A microkernel loop is an innermost loop that has multiply-adds and keeps their results in registers: it stores no vector
outside the stack frame. An object file without such a loop fails too, so that the check cannot pass vacuously.
"""

import argparse
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass

FUNCTION_LABEL = re.compile(r"[0-9a-f]+ <(.+)>:")
INSTRUCTION = re.compile(r"\s*([0-9a-f]+):\t(?:(?:cs|ds|data16|notrack|bnd|repz?|\{\w+\}) +)*(\S+)\s*([^#]*).*")
RELOCATION = re.compile(r"\s*[0-9a-f]+: R_X86_64_")
# SSE2 has no fused multiply-add, so a packed multiplication stands for it.
MULTIPLY_ADD = re.compile(r"vfn?m(add|sub)\d+p[sd]|vpmaddwd|vpdpwssd|mulp[sd]")
VECTOR_REGISTER = re.compile(r"%[xyz]mm\d")
VECTOR_STORE = re.compile(r"%[xyz]mm\d+,.*\)(\{%k\d\})?$")

ControlFlowGraph = dict[int, list[int]]


@dataclass
class Instruction:
    address: int
    mnemonic: str
    operands: str
    has_relocation: bool = False


def disassemble_functions(object_path: str) -> dict[str, list[Instruction]]:
    command = ["objdump", "--disassemble", "--reloc", "--no-show-raw-insn", object_path]
    functions: dict[str, list[Instruction]] = {}
    instructions: list[Instruction] = []
    for line in subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines():
        if match := FUNCTION_LABEL.fullmatch(line):
            instructions = functions[match[1]] = []
        elif RELOCATION.match(line):
            instructions[-1].has_relocation = True
        elif match := INSTRUCTION.fullmatch(line):
            instructions.append(Instruction(int(match[1], 16), match[2], match[3].strip()))
    return functions


def build_control_flow_graph(instructions: list[Instruction]) -> ControlFlowGraph:
    """Maps each instruction's index to its successors. Indirect jumps and jumps out of the function have no edge."""
    index_by_address = {f"{instruction.address:x}": index for index, instruction in enumerate(instructions)}
    graph: ControlFlowGraph = {}
    for index, instruction in enumerate(instructions):
        falls_through = instruction.mnemonic not in ("jmp", "ret", "ud2") and index + 1 < len(instructions)
        graph[index] = [index + 1] if falls_through else []
        target = instruction.operands.partition(" ")[0]
        if instruction.mnemonic.startswith("j") and not instruction.has_relocation and target in index_by_address:
            graph[index].append(index_by_address[target])
    return graph


def search_postorder(graph: ControlFlowGraph, root: int, unvisited: set[int]) -> Iterator[int]:
    """Yields the nodes of `unvisited` that `root` reaches, and removes them from it."""
    stack: list[tuple[int | None, Iterator[int]]] = [(None, iter([root]))]
    while stack:
        node, successors = stack[-1]
        successor = next((candidate for candidate in successors if candidate in unvisited), None)
        if successor is not None:
            unvisited.remove(successor)
            stack.append((successor, iter(graph[successor])))
            continue
        stack.pop()
        if node is not None:
            yield node


def find_innermost_loops(graph: ControlFlowGraph, reverse_graph: ControlFlowGraph, nodes: set[int]) -> list[list[int]]:
    """A loop is a strongly connected component (Kosaraju). It is innermost if every cycle passes through its header.

    Address ranges would not do: compilers also jump backwards to shared epilogues, and move blocks out of loops.
    """
    unvisited = set(nodes)
    postorder = [node for root in sorted(nodes) for node in search_postorder(graph, root, unvisited)]
    unvisited = set(nodes)
    loops: list[list[int]] = []
    for header in reversed(postorder):
        component = set(search_postorder(reverse_graph, header, unvisited))
        if len(component) > 1:
            loops += find_innermost_loops(graph, reverse_graph, component - {header}) or [sorted(component)]
    return loops


def compile_stack_slot_pattern(instructions: list[Instruction]) -> re.Pattern[str]:
    """Matches an operand at a fixed offset in the stack frame. An operand with an index register is an array's."""
    has_frame_pointer = any((each.mnemonic, each.operands) == ("mov", "%rsp,%rbp") for each in instructions)
    return re.compile(r"\(%r[sb]p\)" if has_frame_pointer else r"\(%rsp\)")


def find_microkernel_loops(instructions: list[Instruction], stack_slot: re.Pattern[str]) -> Iterator[list[Instruction]]:
    graph = build_control_flow_graph(instructions)
    reverse_graph: ControlFlowGraph = {node: [] for node in graph}
    for node, successors in graph.items():
        for successor in successors:
            reverse_graph[successor].append(node)
    for indices in find_innermost_loops(graph, reverse_graph, set(graph)):
        loop = [instructions[index] for index in indices]
        has_multiply_add = any(MULTIPLY_ADD.fullmatch(each.mnemonic) for each in loop)
        has_store = any(VECTOR_STORE.search(each.operands) and not stack_slot.search(each.operands) for each in loop)
        if has_multiply_add and not has_store:
            yield loop


def check_object(object_path: str) -> list[str]:
    """Returns an error message for each microkernel loop that spills, or one if there is no microkernel loop."""
    errors: list[str] = []
    loop_count = 0
    for name, instructions in disassemble_functions(object_path).items():
        stack_slot = compile_stack_slot_pattern(instructions)
        for loop in find_microkernel_loops(instructions, stack_slot):
            loop_count += 1
            spills = "".join(
                f"\n    {each.address:x}: {each.mnemonic} {each.operands}"
                for each in loop
                if VECTOR_REGISTER.search(each.operands) and stack_slot.search(each.operands)
            )
            if spills:
                errors.append(f"{object_path}: {name}: the loop at {loop[0].address:x} spills vectors:{spills}")
    return errors if loop_count > 0 else [f"{object_path}: found no microkernel loop"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("object_paths", metavar="OBJECT", nargs="+")
    errors = [error for path in parser.parse_args().object_paths for error in check_object(path)]
    for error in errors:
        print(error, file=sys.stderr)
    return 1 if errors else 0


if __name__ == "__main__":
    sys.exit(main())
