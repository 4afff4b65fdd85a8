// Computes the values that all of a filter's particles share, for several ticks at once: see filter_work.hpp.
// PASS_WORKERS work-items take one filter and tick, and divide a loop's passes among them. The generated code supplies
// do_filter_work().

kernel void share_filter_work(const uint first_tick, const uint tick_count, SCRIPT_ARGUMENTS, global const real* restrict tables,
                        global real* restrict results, const ulong size) {
  const ulong job = get_global_id(0) / PASS_WORKERS;
  if (job >= (ulong)tick_count * filters) return;
  const uint slot = job / filters, tick = first_tick + slot;
  const Script script = OPEN_SCRIPT((uint)(job % filters), FILTER_VALUES);
  const Context context = make_context(&script, tick, 0, 0, (ulong4)0);
  do_filter_work(tick_field(&script, tick, TICK_STAGE), &context, tables, results + job * size,
                 get_global_id(0) % PASS_WORKERS);
}
