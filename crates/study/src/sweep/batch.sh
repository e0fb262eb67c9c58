# shellcheck shell=bash disable=SC2154
# One task of a sweep's job array. `srex sweep` sets `srex`, `device` and `runs` above this, and as the arguments
# any further flags of this task.

run=${runs[$SLURM_ARRAY_TASK_ID]}
saved() { cat "$run/status.json" 2>/dev/null; }
saved_before=$(saved)

# Slurm's warning reaches only this shell. A cancellation's TERM reaches every process, and leads to no requeue.
warned=false
trap 'warned=true; kill -USR1 "$trainer" 2>/dev/null' USR1 USR2 XCPU
trap : TERM

rm -f "$run.exit"
"$srex" train --config "$run.toml" --run-dir "$run" --device "$device" "$@" >>"$run.log" 2>&1 &
trainer=$!
# A trapped signal ends `wait` early, so the status is that of the last one.
while kill -0 "$trainer" 2>/dev/null; do wait "$trainer"; done
wait "$trainer"
status=$?

if $warned && { [ "$status" = 75 ] || [ "$status" = $((128 + $(kill -l USR1))) ]; }; then
    if [ "$(saved)" != "$saved_before" ]; then
        exec scontrol requeue "${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID"
    fi
    # Another attempt would get no further, and the job would go round for ever.
    echo "error: the job's time ran out before the run got any further; raise slurm.time" >>"$run.log"
    status=1
fi
echo "$status" >"$run.exit"
exit "$status"
