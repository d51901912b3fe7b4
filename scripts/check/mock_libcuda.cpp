// A mock of NVIDIA's driver library, with the emulator for its card. gpu-mock.sh builds it against NVIDIA's own cuda.h,
// which fixes each call's name and types.
//
// It is stricter than a real driver: what would be undefined on one ends the process here. Settings:
//
//   MOCK_CARDS  MOCK_DRIVER  MOCK_CAPABILITY  MOCK_SHARED_KIB  MOCK_MEMORY_MIB  MOCK_THREADS
//   MOCK_FAULT: init, jit, kernel (a launch fails), sums (a launch miscounts) or copy (stored bytes change)

#include "../../engines/scatter/src/gpu/emulator/emulator.cpp"

#include <cuda.h>

#include <atomic>
#include <map>
#include <string>
#include <thread>

static int setting(const char* name, int otherwise) { return getenv(name) ? atoi(getenv(name)) : otherwise; }
static bool has_fault(const char* name) { return getenv("MOCK_FAULT") && !strcmp(getenv("MOCK_FAULT"), name); }
static void require(bool holds, const char* fault) {
    if (!holds) fail(fault);
}

constexpr int UNASKED_SHARED_BYTES = 48 * 1024, ALLOCATION_ALIGNMENT = 16;
static int shared_bytes() { return setting("MOCK_SHARED_KIB", 227) * 1024; }
static int most_threads() { return setting("MOCK_THREADS", MAX_THREADS); }
static size_t memory_bytes() { return size_t(setting("MOCK_MEMORY_MIB", 80 * 1024)) << 20; }

struct CUctx_st {};
struct CUmod_st {
    std::string ptx;
};
struct CUfunc_st {
    int dynamic_limit;
};
struct CUstream_st {
    std::thread kernel;
    std::atomic<bool> is_busy{false};
    CUresult status = CUDA_SUCCESS;
};

static bool is_started;
static CUctx_st primary_context;
static thread_local CUcontext current_context;
// A blocking copy from pageable memory may return before its bytes arrive.
static std::atomic<bool> copy_in_flight;

static std::mutex memory_lock;
static std::map<CUdeviceptr, size_t> allocations;
static std::map<void*, unsigned> host_allocations;
static size_t allocated_bytes;

static void require_context() { require(current_context, "a call has no current context"); }

static void require_allocated(CUdeviceptr address, size_t bytes) {
    std::lock_guard<std::mutex> lock(memory_lock);
    auto after = allocations.upper_bound(address);
    require(after != allocations.begin(), "an address is not on the card");
    --after;
    require(address + bytes <= after->first + after->second, "an access runs past its allocation");
}

static size_t aligned(size_t bytes) { return (bytes + ALLOCATION_ALIGNMENT - 1) / ALLOCATION_ALIGNMENT * ALLOCATION_ALIGNMENT; }

static const char* error_name(CUresult error) {
    switch (error) {
        case CUDA_ERROR_NO_DEVICE: return "CUDA_ERROR_NO_DEVICE";
        case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH: return "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH";
        case CUDA_ERROR_INVALID_PTX: return "CUDA_ERROR_INVALID_PTX";
        case CUDA_ERROR_OUT_OF_MEMORY: return "CUDA_ERROR_OUT_OF_MEMORY";
        case CUDA_ERROR_ILLEGAL_ADDRESS: return "CUDA_ERROR_ILLEGAL_ADDRESS";
        default: return nullptr;
    }
}

CUresult cuGetErrorName(CUresult error, const char** name) {
    *name = error_name(error);
    return *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult, const char** text) {
    *text = "the mock says so";
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int* version) {
    *version = setting("MOCK_DRIVER", CUDA_VERSION);
    return CUDA_SUCCESS;
}

CUresult cuInit(unsigned flags) {
    require(flags == 0, "cuInit takes no flags");
    if (has_fault("init")) return CUDA_ERROR_SYSTEM_DRIVER_MISMATCH;
    is_started = setting("MOCK_CARDS", 1) > 0;
    return is_started ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuDeviceGetCount(int* count) {
    require(is_started, "the driver is not started");
    *count = setting("MOCK_CARDS", 1);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice* device, int number) {
    require(is_started && number >= 0 && number < setting("MOCK_CARDS", 1), "there is no such card");
    *device = number;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char* name, int length, CUdevice device) {
    snprintf(name, length, "Mock Card %d", device);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice) {
    switch (attribute) {
        case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: *value = setting("MOCK_CAPABILITY", 90) / 10; break;
        case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: *value = setting("MOCK_CAPABILITY", 90) % 10; break;
        case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: *value = 132; break;
        case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK: *value = UNASKED_SHARED_BYTES; break;
        case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: *value = shared_bytes(); break;
        default: fail("the mock does not know this attribute of a card");
    }
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice) {
    *context = &primary_context;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
    require(context == &primary_context, "there is no such context");
    current_context = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize() {
    require_context();
    copy_in_flight = false;
    return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
    require_context();
    if (has_fault("jit")) return CUDA_ERROR_INVALID_PTX;
    *module = new CUmod_st{static_cast<const char*>(image)};
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
    require_context();
    std::string entry = name, parameter = entry + "_param_";
    std::string signature = ".entry " + entry + "(\n\t.param .align 8 .b8 " + parameter + "0[" + std::to_string(sizeof(Launch)) +
                            "],\n\t.param .u64 " + parameter + "1,\n\t.param .u64 " + parameter + "2\n)";
    require(module->ptx.find(signature) != std::string::npos, "the PTX has no such kernel, with these parameters");
    *function = new CUfunc_st{UNASKED_SHARED_BYTES - int(emulated_static_shared_bytes())};
    return CUDA_SUCCESS;
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction function) {
    require_context();
    switch (attribute) {
        case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: *value = most_threads(); break;
        case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES: *value = emulated_static_shared_bytes(); break;
        case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES: *value = function->dynamic_limit; break;
        default: fail("the mock does not know this attribute of a kernel");
    }
    return CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
    require_context();
    require(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, "the mock cannot set this attribute");
    require(value + int(emulated_static_shared_bytes()) <= shared_bytes(), "the card has less shared memory");
    function->dynamic_limit = value;
    return CUDA_SUCCESS;
}

CUresult cuMemGetInfo(size_t* free, size_t* total) {
    require_context();
    std::lock_guard<std::mutex> lock(memory_lock);
    *total = memory_bytes();
    *free = *total - allocated_bytes;
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
    require_context();
    require(bytes > 0, "an allocation is empty");
    std::lock_guard<std::mutex> lock(memory_lock);
    if (allocated_bytes + bytes > memory_bytes()) return CUDA_ERROR_OUT_OF_MEMORY;
    *address = CUdeviceptr(memset(guarded_end(aligned(bytes)) - aligned(bytes), 0xa5, bytes));
    allocations[*address] = bytes;
    allocated_bytes += bytes;
    return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr address) {
    require_context();
    std::lock_guard<std::mutex> lock(memory_lock);
    require(allocations.count(address), "a free has no allocation");
    size_t bytes = aligned(allocations[address]);
    // The addresses stay taken, so that a late use faults.
    mprotect(reinterpret_cast<void*>(address + bytes - whole_guards(bytes)), whole_guards(bytes), PROT_NONE);
    allocated_bytes -= allocations[address];
    allocations.erase(address);
    return CUDA_SUCCESS;
}

CUresult cuMemHostAlloc(void** memory, size_t bytes, unsigned flags) {
    require_context();
    std::lock_guard<std::mutex> lock(memory_lock);
    *memory = memset(malloc(bytes), 0xa5, bytes);
    host_allocations[*memory] = flags;
    return CUDA_SUCCESS;
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr* address, void* memory, unsigned flags) {
    require_context();
    std::lock_guard<std::mutex> lock(memory_lock);
    require(flags == 0 && host_allocations[memory] & CU_MEMHOSTALLOC_DEVICEMAP, "host memory is not mapped");
    *address = CUdeviceptr(memory);
    return CUDA_SUCCESS;
}

CUresult cuMemFreeHost(void* memory) {
    require_context();
    std::lock_guard<std::mutex> lock(memory_lock);
    require(host_allocations.erase(memory), "a free has no host allocation");
    free(memory);
    return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoD(CUdeviceptr target, const void* source, size_t bytes) {
    require_context();
    require_allocated(target, bytes);
    memcpy(reinterpret_cast<void*>(target), source, bytes);
    copy_in_flight = true;
    return CUDA_SUCCESS;
}

CUresult cuMemcpyDtoH(void* target, CUdeviceptr source, size_t bytes) {
    require_context();
    require_allocated(source, bytes);
    memcpy(target, reinterpret_cast<void*>(source), bytes);
    if (has_fault("copy")) static_cast<u8*>(target)[0] ^= 1;
    return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
    require_context();
    require(flags == CU_STREAM_NON_BLOCKING, "a stream would wait for the default stream");
    *stream = new CUstream_st;
    return CUDA_SUCCESS;
}

CUresult cuStreamQuery(CUstream stream) {
    require_context();
    return stream->is_busy ? CUDA_ERROR_NOT_READY : stream->status;
}

CUresult cuStreamSynchronize(CUstream stream) {
    require_context();
    if (stream->kernel.joinable()) stream->kernel.join();
    return stream->status;
}

CUresult cuStreamDestroy(CUstream stream) {
    require(!stream->is_busy, "a busy stream is destroyed");
    cuStreamSynchronize(stream);
    delete stream;
    return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr target, const void* source, size_t bytes, CUstream stream) {
    require_allocated(target, bytes);
    CUresult status = cuStreamSynchronize(stream);
    memcpy(reinterpret_cast<void*>(target), source, bytes);
    return status;
}

CUresult cuMemcpyDtoHAsync(void* target, CUdeviceptr source, size_t bytes, CUstream stream) {
    require_allocated(source, bytes);
    CUresult status = cuStreamSynchronize(stream);
    memcpy(target, reinterpret_cast<void*>(source), bytes);
    return status;
}

CUresult cuLaunchKernel(CUfunction function, unsigned blocks, unsigned grid_y, unsigned grid_z, unsigned threads,
                        unsigned block_y, unsigned block_z, unsigned dynamic_bytes, CUstream stream, void** parameters,
                        void** extra) {
    if (CUresult status = cuStreamSynchronize(stream)) return status;
    require(grid_y * grid_z * block_y * block_z == 1 && int(threads) <= most_threads() && !extra, "a launch is misshapen");
    require(int(dynamic_bytes) <= function->dynamic_limit, "a launch has more shared memory than was asked for");
    require(!copy_in_flight, "a launch may overtake a copy");
    Launch launch = *static_cast<Launch*>(parameters[0]);
    u8* work = *static_cast<u8**>(parameters[1]);
    Signals* signals = *static_cast<Signals**>(parameters[2]);
    for (const void* stored : std::initializer_list<const void*>{launch.table, launch.visits, launch.stages}) {
        require_allocated(CUdeviceptr(stored), 1);
    }
    require_allocated(CUdeviceptr(work), launch.batches_at + blocks * sizeof(Batch));
    require(launch.batches_at % alignof(Batch) == 0 && launch.shares_at % alignof(Share) == 0, "the work is misaligned");
    stream->is_busy = true;
    stream->kernel = std::thread([=] {
        emulate_launch(&launch, work, signals, blocks, threads, dynamic_bytes);
        if (has_fault("sums")) work[0]++;
        if (has_fault("kernel")) stream->status = CUDA_ERROR_ILLEGAL_ADDRESS;
        stream->is_busy = false;
    });
    return CUDA_SUCCESS;
}
