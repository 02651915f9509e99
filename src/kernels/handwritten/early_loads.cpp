#include "kernels/handwritten/early_loads.h"

#include <bit>
#include <map>

#include "ir/expressions.h"
#include "passes/remove_dead_code.h"
#include "passes/rewriter.h"
#include "passes/simplify.h"

namespace ocl::kernels {
namespace {

using namespace ir;

constexpr int kMostFetchedWords = 16;

// Gives each lane of the outermost loads a word. Loads of the same place share theirs.
class LoadSplitter final : public passes::Rewriter {
 public:
  enum class Part : uint8_t { Fetch, Finish };
  explicit LoadSplitter(Part part) : part_(part) {}

 private:
  Values rewrite_block(const Block& old, const Values& arguments) override {
    ++nesting_;
    const Values results = Rewriter::rewrite_block(old, arguments);
    if (--nesting_ > 0 || part_ == Part::Finish) return results;
    words_.resize(std::bit_ceil(words_.size()), constant(DType::U32, 0));
    return {pack(words_)};
  }

  Values rewrite(const Instruction& old, const Values& operands) override {
    if (old.op != Op::Load || nesting_ > 1) return copy(old, operands);
    const Type data = old_type(old.results[0]);
    const std::tuple place = {old.operands[0].id, old.operands[1].id, data.lanes};
    if (const auto found = loaded_.find(place); found != loaded_.end()) return {found->second};
    if (byte_size(data.dtype) > 4 || std::ssize(words_) + data.lanes > kMostFetchedWords) {
      return copy(old, operands);
    }
    return {loaded_[place] = part_ == Part::Fetch ? keep(copy(old, operands)[0]) : take(data)};
  }

  Value keep(Value run) {
    const Value words = cast(as_unsigned(run), DType::U32);
    for (int i = 0; i < run.lanes(); ++i) words_.push_back(lane(words, i));
    return run;
  }

  Value take(Type data) {
    const Value fetched = Builder::active().arguments().back();
    for (int i = 0; i < data.lanes; ++i) {
      words_.push_back(lane(fetched, static_cast<int>(words_.size())));
    }
    const Value words = pack(Values(words_.end() - data.lanes, words_.end()));
    return bitcast(cast(words, unsigned_of_size(byte_size(data.dtype))), data.dtype);
  }

  Part part_;
  int nesting_ = 0;
  Values words_;
  std::map<std::tuple<int32_t, int32_t, int>, Value> loaded_;
};

Type add_part(Kernel& kernel, const std::string& name, const Types& own, const BlockBody& body,
              LoadSplitter::Part part) {
  add_callback(kernel, name, own, body);
  Function& function = kernel.callbacks.back();
  function = LoadSplitter(part).run(passes::remove_dead_code(passes::simplify(function)));
  return function.type_of(function.body.yields[0]);
}

}  // namespace

Type add_split_callback(Kernel& kernel, const std::string& fetch, const std::string& finish,
                        const Types& own, const BlockBody& body) {
  Types with_words = own;
  with_words.push_back(add_part(kernel, fetch, own, body, LoadSplitter::Part::Fetch));
  add_part(kernel, finish, with_words, body, LoadSplitter::Part::Finish);
  return with_words.back();
}

}  // namespace ocl::kernels
