import { causeOf, OFFLINE } from "./failures.js";
import { csrfToken } from "./page.js";

/** Post a FormData to the API, moving a <progress> as it goes. Rejects with a message to show. */
export function send(url, body, progress) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest(); // fetch() reports no upload progress.
    request.open("POST", url);
    request.setRequestHeader("X-CSRFToken", csrfToken());
    request.upload.onprogress = ({ loaded, total }) => Object.assign(progress, { max: total, value: loaded });
    request.onerror = () => reject(new Error(OFFLINE));
    request.onload = () => {
      if (request.status < 300) resolve(JSON.parse(request.responseText));
      else reject(new Error(causeOf(request.status, request.responseText)));
    };
    request.send(body);
  });
}
