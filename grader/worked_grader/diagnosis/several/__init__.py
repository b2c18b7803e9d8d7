"""Finding one slip among several, where no single change makes every case pass.

`search` repairs the answer one edit at a time. It knows a good edit by the cases that begin to
pass, and by the solution's intermediate values that the answer begins to compute (`milestones`).
`blame` then says what the repair shows, and no more. All of it needs the solution.
"""
