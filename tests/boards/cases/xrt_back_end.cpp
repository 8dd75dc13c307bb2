// A back end for XRT 2.13, the layer that would talk to the card's driver. It hands each request
// to emulated_xrt.py. The functions that it leaves out come from libxrt_swemu.a, and never run.
#include <ert.h>
#include <xclbin.h>
#include <xrt.h>

#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>

// XRT installs no header for these two.
namespace xrt_core {
class device {
 public:
  void register_axlf(const axlf*);
};
std::shared_ptr<device> get_userpf_device(void*, unsigned);
}  // namespace xrt_core

/// Mirrored by `Hooks` in emulated_xrt.py.
struct Hooks {
  int (*load)(const unsigned char* uuid);
  void (*count_contexts)(int change);
  int (*open_unit)(unsigned unit, bool shared);
  std::uint64_t (*allocate)(void* host, std::size_t size, unsigned bank);
  void (*free)(std::uint64_t address);
  int (*sync)(std::uint64_t address, bool to_device, std::size_t offset, std::size_t size);
  void (*start)(std::uint32_t unit_mask, const std::uint32_t* registers, std::uint32_t* header);
};

namespace {

constexpr std::size_t kPage = 4096;

struct Card {
  char stock_shim[64] = {};  // The stock functions check a handle's start, and refuse zeros.
  std::shared_ptr<xrt_core::device> core;
};

struct Buffer {
  void* host;
  bool owns_host;
  std::size_t size;
  unsigned flags;
  std::uint64_t address;  // 0 for a command packet, which stays on the host
};

Hooks hooks;
auto& buffers = *new std::map<xclBufferHandle, Buffer>;  // Never destroyed: XRT uses it at exit.
xclBufferHandle last_handle = 0;

xclBufferHandle add_buffer(void* host, std::size_t size, unsigned flags) {
  Buffer buffer{host, host == nullptr, size, flags, 0};
  if (buffer.owns_host) {
    buffer.host = std::memset(std::aligned_alloc(kPage, (size / kPage + 1) * kPage), 0, size);
  }
  if ((flags & XCL_BO_FLAGS_EXECBUF) == 0) {
    buffer.address = hooks.allocate(buffer.host, size, flags & XRT_BO_FLAGS_MEMIDX_MASK);
    if (buffer.address == 0) {
      if (buffer.owns_host) std::free(buffer.host);
      errno = ENOMEM;
      return XRT_NULL_BO;
    }
  }
  buffers[++last_handle] = buffer;
  return last_handle;
}

}  // namespace

extern "C" void attach(const Hooks* given) { hooks = *given; }

/// What a hung kernel holds is released at exit, when its hooks are gone.
extern "C" void detach() {
  hooks.count_contexts = [](int) {};
  hooks.free = [](std::uint64_t) {};
}

unsigned xclProbe() { return 1; }

xclDeviceHandle xclOpen(unsigned index, const char*, xclVerbosityLevel) {
  if (index >= xclProbe()) return nullptr;
  auto* card = new Card;
  card->core = xrt_core::get_userpf_device(card, index);
  return card;
}

void xclClose(xclDeviceHandle card) { delete static_cast<Card*>(card); }

int xclGetDeviceInfo2(xclDeviceHandle, xclDeviceInfo2* info) {
  *info = {};
  info->mDataAlignment = kPage;
  return 0;
}

int xclLoadXclBin(xclDeviceHandle card, const axlf* xclbin) {
  const int error = hooks.load(xclbin->m_header.uuid);
  if (error == 0) static_cast<Card*>(card)->core->register_axlf(xclbin);
  return -error;
}

int xclOpenContext(xclDeviceHandle, const xuid_t, unsigned unit, bool shared) {
  if (const int error = hooks.open_unit(unit, shared)) return -error;
  hooks.count_contexts(1);
  return 0;
}

int xclCloseContext(xclDeviceHandle, const xuid_t, unsigned) {
  hooks.count_contexts(-1);
  return 0;
}

xclBufferHandle xclAllocBO(xclDeviceHandle, size_t size, int, unsigned flags) {
  return add_buffer(nullptr, size, flags);
}

xclBufferHandle xclAllocUserPtrBO(xclDeviceHandle, void* host, size_t size, unsigned flags) {
  return add_buffer(host, size, flags);
}

void xclFreeBO(xclDeviceHandle, xclBufferHandle handle) {
  const Buffer buffer = buffers.at(handle);
  buffers.erase(handle);
  if (buffer.address != 0) hooks.free(buffer.address);
  if (buffer.owns_host) std::free(buffer.host);
}

void* xclMapBO(xclDeviceHandle, xclBufferHandle handle, bool) { return buffers.at(handle).host; }

int xclUnmapBO(xclDeviceHandle, xclBufferHandle, void*) { return 0; }

int xclGetBOProperties(xclDeviceHandle, xclBufferHandle handle, xclBOProperties* properties) {
  const Buffer& buffer = buffers.at(handle);
  *properties = {handle, buffer.flags, buffer.size, buffer.address, 0};
  return 0;
}

int xclSyncBO(xclDeviceHandle, xclBufferHandle handle, xclBOSyncDirection direction, size_t size,
              size_t offset) {
  const Buffer& buffer = buffers.at(handle);
  if (offset + size > buffer.size) return -EINVAL;
  return -hooks.sync(buffer.address, direction == XCL_BO_SYNC_BO_TO_DEVICE, offset, size);
}

int xclExecBuf(xclDeviceHandle, xclBufferHandle handle) {
  auto* packet = static_cast<ert_start_kernel_cmd*>(buffers.at(handle).host);
  hooks.start(packet->cu_mask, packet->data + packet->extra_cu_masks, &packet->header);
  return 0;
}

/// As on a card where other programs' calls keep finishing: XRT's own timeouts then never expire.
int xclExecWait(xclDeviceHandle, int) { return 1; }
