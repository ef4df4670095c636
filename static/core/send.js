import { csrfToken } from "./page.js";

/** Post a FormData to the API, moving a <progress> as it goes. Rejects with a message to show. */
export function send(url, body, progress) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest(); // fetch() reports no upload progress.
    request.open("POST", url);
    request.responseType = "json";
    request.setRequestHeader("X-CSRFToken", csrfToken());
    request.upload.onprogress = ({ loaded, total }) => Object.assign(progress, { max: total, value: loaded });
    request.onerror = () => reject(new Error("The connection was lost. Try again."));
    request.onload = () => {
      if (request.status < 300) resolve(request.response);
      else reject(new Error(request.response?.detail ?? `The server answered ${request.status}.`));
    };
    request.send(body);
  });
}
