// Camera frames from OpenCV become a model's input: letterboxed, RGB, normalised, channels first.
#include <plica/plica.h>

#include <iostream>
#include <memory>
#include <opencv2/core.hpp>
#include <opencv2/imgproc.hpp>

constexpr int kSide = 640;

// Shares the pixels, which need not be continuous, and keeps them alive.
plica::Tensor tensor_of(const cv::Mat& image) {
  return plica::from_memory(image.data, plica::uint8, {image.rows, image.cols, 3},
                            {static_cast<plica::Index>(image.step), 3, 1},
                            std::make_shared<cv::Mat>(image));
}

// Everything after the resize is one pass, straight into `input`.
void prepare(const cv::Mat& frame, const plica::Tensor& input) {
  const double scale = static_cast<double>(kSide) / std::max(frame.rows, frame.cols);
  cv::Mat small;
  cv::resize(frame, small, {}, scale, scale);
  const auto scope = plica::fuse();  // OpenCV leaves `small` alone from here on.
  const int rows = kSide - small.rows;
  const int columns = kSide - small.cols;
  const plica::Tensor mean = plica::from_array({0.485F, 0.456F, 0.406F}, {3, 1, 1});
  const plica::Tensor spread = plica::from_array({0.229F, 0.224F, 0.225F}, {3, 1, 1});
  const plica::Tensor planes = tensor_of(small).flip({2}).permute({2, 0, 1}).pad(
      {{0, 0}, {rows / 2, rows - rows / 2}, {columns / 2, columns - columns / 2}},
      plica::PadMode::Constant, 114);
  input.assign((planes.astype(plica::float32) / 255 - mean) / spread);
}

int main() {
  cv::Mat frame(720, 1280, CV_8UC3, cv::Scalar(255, 0, 0));  // Blue, with a red disc.
  cv::circle(frame, {640, 360}, 100, cv::Scalar(0, 0, 255), cv::FILLED);

  cv::Mat blob({2, 3, kSide, kSide}, CV_32F);  // What cv::dnn takes.
  const plica::Tensor batch = plica::from_memory(blob.data, plica::float32, {2, 3, kSide, kSide});
  prepare(frame, batch[0]);
  prepare(frame.colRange(460, 820), batch[1]);

  for (int i = 0; i < 2; ++i) {
    const cv::Mat red(kSide, kSide, CV_32F, blob.ptr(i, 0));
    std::cout << "red of frame " << i << ": " << red.at<float>(320, 320) << " in the disc, "
              << red.at<float>(200, 200) << " beside it, " << red.at<float>(0, 0)
              << " in the border\n";
  }
}
