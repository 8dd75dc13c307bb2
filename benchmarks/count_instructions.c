// A plugin for qemu-arm 7.2 that prints the instructions so far, of all threads, whenever the
// program calls getppid. Debian ships no header for plugins, so what it needs is declared here.
#include <stdint.h>
#include <stdio.h>

struct block;
size_t qemu_plugin_tb_n_insns(const struct block*);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t, void (*)(uint64_t, struct block*));
void qemu_plugin_register_vcpu_tb_exec_cb(struct block*, void (*)(unsigned, void*), int, void*);
void qemu_plugin_register_vcpu_syscall_ret_cb(uint64_t,
                                              void (*)(uint64_t, unsigned, int64_t, int64_t));

enum { kThreads = 64, kGetppid = 64 };

int qemu_plugin_version = 1;
static uint64_t counts[kThreads];

static void on_block(unsigned thread, void* size) { counts[thread % kThreads] += (size_t)size; }

static void on_translation(uint64_t plugin, struct block* block) {
  qemu_plugin_register_vcpu_tb_exec_cb(block, on_block, 0, (void*)qemu_plugin_tb_n_insns(block));
}

static void on_system_call(uint64_t plugin, unsigned thread, int64_t number, int64_t result) {
  if (number != kGetppid) return;
  unsigned long long total = 0;
  for (int each = 0; each < kThreads; ++each) total += counts[each];
  dprintf(1, "%llu\n", total);
}

int qemu_plugin_install(uint64_t plugin, const void* info, int count, char** arguments) {
  qemu_plugin_register_vcpu_tb_trans_cb(plugin, on_translation);
  qemu_plugin_register_vcpu_syscall_ret_cb(plugin, on_system_call);
  return 0;
}
