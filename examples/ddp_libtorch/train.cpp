// Tells two spirals apart on several ranks, which average their gradients with Gloo's all-reduce.
#include <torch/torch.h>

#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <perdure/torch.hpp>
#include <string>
#include <torch/csrc/distributed/c10d/ProcessGroupGloo.hpp>
#include <torch/csrc/distributed/c10d/TCPStore.hpp>
#include <vector>

namespace {

namespace nn = torch::nn;
using Ranks = c10d::ProcessGroupGloo;

constexpr std::int64_t training_size = 4096;
constexpr std::int64_t validation_size = 1024;
constexpr std::int64_t batch_size = 128;  // Of all ranks together.

std::string variable(const char* name, const char* fallback) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : fallback;
}

// What init_process_group does in Python: the ranks meet at the address in torchrun's variables.
c10::intrusive_ptr<Ranks> join_ranks(const perdure::Trial& trial) {
  c10d::TCPStoreOptions meeting;
  meeting.port = static_cast<std::uint16_t>(std::stoi(variable("MASTER_PORT", "0")));
  meeting.isServer = trial.rank() == 0;
  meeting.numWorkers = static_cast<std::size_t>(trial.world_size());
  const auto store = c10::make_intrusive<c10d::TCPStore>(variable("MASTER_ADDR", "127.0.0.1"), meeting);

  const auto options = Ranks::Options::create();
  const auto adapter = variable("GLOO_SOCKET_IFNAME", "");
  options->devices = {adapter.empty() ? Ranks::createDefaultDevice()
                                      : Ranks::createDeviceForInterface(adapter)};
  return c10::make_intrusive<Ranks>(store, trial.rank(), trial.world_size(), options);
}

void sum_over_ranks(Ranks& ranks, const torch::Tensor& tensor) {
  std::vector<torch::Tensor> tensors{tensor};
  ranks.allreduce(tensors)->wait();
}

torch::Tensor own_share(const Ranks& ranks, const torch::Tensor& rows) {
  return rows.slice(0, ranks.getRank(), rows.size(0), ranks.getSize());
}

struct Examples {
  torch::Tensor points;
  torch::Tensor labels;
};

// The same for every trial and rank.
Examples spirals(std::int64_t count, std::uint64_t seed) {
  const auto noise = at::detail::createCPUGenerator(seed);
  const auto labels = torch::arange(count) % 2;
  const auto radius = torch::rand({count}, noise);
  const auto angle = M_PI * (3 * radius + labels);
  const auto points = radius.unsqueeze(1) * torch::stack({angle.cos(), angle.sin()}, 1);
  return {3 * points + 0.1 * torch::randn({count, 2}, noise), labels};
}

// Ranks have one seed, so they start with the same weights and shuffle alike; each takes its share of a
// batch.
void fit_one_epoch(Ranks& ranks, nn::Sequential& network, torch::optim::Optimizer& optimizer,
                   const Examples& examples) {
  for (const torch::Tensor& batch : torch::randperm(training_size, torch::kLong).split(batch_size)) {
    const auto rows = own_share(ranks, batch);
    optimizer.zero_grad();
    const auto scores = network->forward(examples.points.index_select(0, rows));
    nn::functional::cross_entropy(scores, examples.labels.index_select(0, rows)).backward();
    for (torch::Tensor& parameter : network->parameters()) {
      sum_over_ranks(ranks, parameter.mutable_grad().div_(ranks.getSize()));
    }
    optimizer.step();
  }
}

// Only rank 0's metrics count, so the ranks' shares are summed first.
perdure::Json evaluate(Ranks& ranks, nn::Sequential& network, const Examples& examples) {
  const torch::NoGradGuard no_gradients;
  const auto scores = network->forward(own_share(ranks, examples.points));
  const auto labels = own_share(ranks, examples.labels);
  const auto loss = nn::functional::cross_entropy(scores, labels) * labels.size(0);
  const auto means = torch::stack({loss, scores.argmax(1).eq(labels).sum()}) / validation_size;
  sum_over_ranks(ranks, means);
  return {{"loss", means[0].item<double>()}, {"accuracy", means[1].item<double>()}};
}

void train(perdure::Trial& trial) {
  const auto ranks = join_ranks(trial);
  const auto training = spirals(training_size, 1);
  const auto validation = spirals(validation_size, 2);

  const auto width = trial.param<std::int64_t>("width");
  nn::Sequential network(nn::Linear(2, width), nn::ReLU(), nn::Linear(width, width), nn::ReLU(),
                         nn::Linear(width, 2));
  torch::optim::Adam optimizer(network->parameters(), torch::optim::AdamOptions(trial.param<double>("lr")));
  if (const auto checkpoint = trial.checkpoint()) perdure::load_torch(*checkpoint, *network, optimizer);

  // All ranks hold the same state, so one saves it and all restore from that.
  const auto save = [&](const std::filesystem::path& directory) {
    if (trial.rank() == 0) perdure::save_torch(directory, *network, optimizer);
  };
  for (auto epoch = trial.step(); epoch < trial.param<std::int64_t>("epochs"); ++epoch) {
    fit_one_epoch(*ranks, network, optimizer, training);
    if (!trial.report(evaluate(*ranks, network, validation), save)) return;
  }
}

}  // namespace

int main(int argc, char** argv) {
  return perdure::main(argc, argv, train, {{"lr", 0.01}, {"width", 64}, {"epochs", 9}});
}
